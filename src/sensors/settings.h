#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "leases/schedule.h"
#include "os/files.h"

namespace isobar::sensors {

/// A command that prints a number.
struct Script {
  std::vector<std::string> words;
  os::path folder;  ///< That of the settings file, in which it runs.
  Seconds period = 10s;
  Seconds timeout = 10s;

  bool operator==(const Script&) const = default;
};

struct Settings {
  std::optional<double> cpus;  ///< A limit of the owner's, where the system shows none.
  std::optional<Bytes> memory;
  bool cpu_test = true;
  bool disk_test = true;
  std::map<std::string, os::path> disks;
  std::map<std::string, Script> metrics;
  std::optional<Script> on_event;
  std::map<std::string, leases::ScheduleText> schedules;  ///< For an admin to hand to the grid.

  bool operator==(const Settings&) const = default;
};

/// Lays the text of a settings.toml in `folder` over `settings`. Throws Error, with the line.
void apply_settings(Settings& settings, std::string_view toml, const os::path& folder);

/// Later files override earlier ones, and any may be missing. Throws Error, with the file.
Settings load_settings(std::span<const os::path> files);

}  // namespace isobar::sensors

#pragma once

#include <memory>
#include <vector>

#include "directory/status.h"
#include "os/files.h"
#include "sensors/journal.h"
#include "sensors/settings.h"

namespace isobar::sensors {

struct Surroundings {
  os::path home;
  std::vector<os::path> settings_files;  ///< Later ones override earlier ones.
  std::string interface;
};

/// All the sensors of a host, behind one call that never blocks.
class HostSensors {
 public:
  virtual ~HostSensors() = default;
  /// While the agent `is_probing` the network, the sensors run no tests of their own.
  virtual directory::Status read(Instant now, bool is_probing, Journal& journal) = 0;
  virtual const Settings& settings() const = 0;
};

/// Throws Error if the settings are wrong. Later mistakes in them are only complaints.
std::unique_ptr<HostSensors> open_sensors(Surroundings surroundings, Instant now);

}  // namespace isobar::sensors

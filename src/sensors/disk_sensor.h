#pragma once

#include "os/files.h"
#include "sensors/background.h"
#include "sensors/journal.h"
#include "sensors/readings.h"

namespace isobar::sensors {

struct Disk {
  Bytes total;
  Bytes free;  ///< What this account may still write; zero while the file system does not answer.
  Bandwidth read_speed;  ///< Zero until tested.
  Bandwidth write_speed;
};

struct DiskSpeeds {
  Bandwidth read;
  Bandwidth write;
};

/// Writes a nameless file and reads it back, past the cache. None where this account may not write.
std::optional<DiskSpeeds> test_disk(const os::path& folder, Bytes test_size);

/// Watches the file system of one folder, without ever waiting for it.
class DiskSensor {
 public:
  /// The names of its series start with `prefix`.
  DiskSensor(std::string prefix, os::path folder)
      : prefix_{std::move(prefix)}, folder_{std::move(folder)} {}

  /// Only at the start is there reason for `patience`.
  const Disk& read(Instant now, bool may_test, Journal& journal, Seconds patience = {});
  const os::path& folder() const { return folder_; }

 private:
  struct Look {
    Instant time;
    Bytes total;
    Bytes free;
    std::optional<DiskCounters> counters;
  };

  static Look look_at(const os::path& folder);
  void note(const Look& look, Journal& journal);

  std::string prefix_;
  os::path folder_;
  Background<Look> looking_;
  Background<std::optional<DiskSpeeds>> testing_;
  Look last_look_;
  Disk disk_;
  Complaint complaint_;
};

}  // namespace isobar::sensors

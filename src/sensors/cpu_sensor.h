#pragma once

#include "os/processor_time.h"
#include "sensors/background.h"
#include "sensors/cpu_checks.h"

namespace isobar::sensors {

struct Cpu {
  double limit = 0;  ///< In cores: the least of affinity, cpuset and quota.
  std::uint32_t machine_count = 0;
  double idle = 0;  ///< In cores, within the limit.
  CpuShare share;
};

/// How many processors this process may keep busy, rounded up.
std::uint32_t usable_cpus();

/// Counters alone tell that a core is free. When none is, it counts who competes, and when that
/// changes, it tries what a new process gets.
class CpuSensor {
 public:
  CpuSensor(ControlGroups& groups, Instant now);

  /// Since the last call; the first tells of the time since boot. Without `may_try` it keeps quiet.
  Cpu read(Instant now, bool may_try);

 private:
  struct Counters {
    Instant time;
    os::ProcessorUse use;
    Quota quota;
  };
  struct Census {
    Rivals rivals;
    Seconds cost{};
  };

  Contest contest_since(const Counters& before) const;
  void name_rivals(Contest& contest, Standing standing);

  ControlGroups& groups_;
  KernelFile stat_{"/proc/stat"};
  Counters counters_;
  CpuCalibration calibration_;
  Background<Census> counting_;
  std::optional<Census> census_;
  Background<std::optional<double>> trial_;
  CpuSituation situation_;
  Cpu latest_;
};

}  // namespace isobar::sensors

#pragma once

#include "sensors/control_groups.h"

// A model of the scheduler: runnable tasks share the cores by weight, none gets more than one core,
// and a quota slows all the tasks under it alike. It knows nothing of the weights of groups and
// sessions, or of limits that it cannot see; CpuCalibration corrects it for those.
namespace isobar::sensors {

/// The runnable tasks on our cores.
struct Rivals {
  double count = 0;
  double weight = 0;       ///< In all. A process that we start weighs one.
  double under_quota = 0;  ///< How many share our quota.
  bool are_all_in_our_group = false;
};

/// All amounts are in cores.
struct Contest {
  double cores = 1;
  double idle = 1;
  double stolen = 0;  ///< By a hypervisor.
  double quota = no_quota;
  double quota_used = 0;
  bool is_throttled = false;
  Rivals rivals;

  bool is_crowded() const { return is_throttled || idle < 0.85; }
};

/// Shares of one core.
struct CpuShare {
  double available = 0;  ///< For a new process.
  double current = 0;    ///< For one that is already running.
  /// A new process gets from `least` to `most` for a moment, by the core on which it lands.
  double least = 0;
  double most = 0;
};

CpuShare share_in(const Contest& contest);

}  // namespace isobar::sensors

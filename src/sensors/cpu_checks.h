#pragma once

#include <vector>

#include "sensors/cpu_calibration.h"

// The closer looks at the processors, which take a while and belong on a thread of their own.
namespace isobar::sensors {

/// Where this process stands.
struct Standing {
  std::vector<unsigned> processors;  ///< Sorted.
  std::string group;
  std::string quota_group;  ///< Empty if there is no quota.
};

/// Counts the runnable threads of other processes, as far as `proc` shows them.
Rivals count_rivals(const Standing& ours, const os::path& proc = "/proc");

/// Spins for 0.15 to 0.4 s and returns the share of a core that it got. A surprise is tried twice.
/// Nothing if another agent of this machine is at it, since they would measure each other.
std::optional<double> try_processor(const CpuSituation& expected);

}  // namespace isobar::sensors

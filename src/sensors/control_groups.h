#pragma once

#include <limits>
#include <vector>

#include "sensors/kernel_file.h"
#include "sensors/readings.h"

namespace isobar::sensors {

inline constexpr double no_quota = std::numeric_limits<double>::infinity();

/// The tightest CPU quota above this process, and its counters.
struct Quota {
  double cores = no_quota;
  std::string group;  ///< As /proc/PID/cgroup spells it.
  double periods = 0;
  double throttled_periods = 0;
  std::optional<Seconds> used;
};

/// The group of a controller in the text of /proc/PID/cgroup, under version 1 or else 2.
std::string_view group_in(std::string_view membership, std::string_view controller);
/// Whether `group` is `ancestor` or lies below it.
bool is_within(std::string_view group, std::string_view ancestor);

/// The limits that a container or a batch job puts on this process, under cgroups 1 or 2.
/// A cpuset needs no reading, since the kernel narrows the affinity mask to it.
class ControlGroups {
 public:
  explicit ControlGroups(os::path process = "/proc/self");

  /// Follows a move to another group, and changed limits.
  void refresh();

  /// False where the groups are not mounted, so that there may be a quota which nothing shows.
  bool is_visible() const { return !cpu_levels_.empty(); }
  std::string_view cpu_group() const { return group_in(membership_, "cpu"); }
  Quota quota();
  /// What is left of the machine's memory under the limits.
  Memory confine(Memory machine);

 private:
  struct CpuLevel {
    std::string group;
    KernelFile limit;
    KernelFile period;  // Version 1 only.
    KernelFile statistics;
    KernelFile usage;  // Version 1 only.
    double cores = no_quota;
  };
  struct MemoryLevel {
    KernelFile limit;
    KernelFile soft_limit;
    KernelFile usage;
    KernelFile statistics;
    std::string prefix;  // Of the statistics that include the groups below.
    double bytes = no_quota;
  };

  void find_levels();

  os::path process_;
  KernelFile membership_file_{process_ / "cgroup"};
  std::string membership_;
  std::vector<CpuLevel> cpu_levels_;
  std::vector<MemoryLevel> memory_levels_;
};

}  // namespace isobar::sensors

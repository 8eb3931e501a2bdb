#include "sensors/cpu_checks.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "os/machine.h"
#include "os/processor_time.h"

namespace isobar::sensors {
namespace {

// Both are multiples of the usual period of a quota, the first of which may be a free one.
constexpr Seconds trial_warm_up = 100ms;
constexpr Seconds trial_length = 300ms;
constexpr Seconds undisturbed_length = 150ms;  // Enough to run into a quota of up to 0.75 cores.

/// The text of /proc/PID/stat.
class TaskState {
 public:
  explicit TaskState(const os::path& task) : file_{task / "stat"}, fields_{file_.read()} {
    fields_.remove_prefix(
        std::min(fields_.size(), fields_.rfind(')') + 2));  // A name may hold anything.
  }
  bool is_runnable() const { return fields_.starts_with('R'); }
  double threads() const { return field(20); }
  unsigned processor() const { return static_cast<unsigned>(field(39)); }

  /// Each step of niceness weighs a fifth less.
  double weight(int own_niceness) const {
    const int policy = static_cast<int>(field(41));
    const double niceness = policy == SCHED_IDLE                         ? 26
                            : policy == SCHED_FIFO || policy == SCHED_RR ? -20
                                                                         : field(19);
    // However heavy, a task takes one core; the trial finds what it leaves of that one.
    return std::min(1.0, std::pow(1.25, own_niceness - niceness));
  }

 private:
  double field(std::size_t number) const { return number_at(fields_, number - 3).value_or(0); }

  KernelFile file_;
  std::string_view fields_;
};

/// The entries that are named by a number. A folder that vanishes ends the list.
std::vector<os::path> tasks_in(const os::path& folder) {
  std::vector<os::path> tasks;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry{folder, gone}; !gone && entry != end(entry);
       entry.increment(gone)) {
    if (parse_number<int>(entry->path().filename().native())) tasks.push_back(entry->path());
  }
  return tasks;
}

struct SpinClock {
  Instant wall = os::now();
  Seconds used = os::thread_processor_time();

  double share_since(const SpinClock& start) const {
    return (used - start.used) / (wall - start.wall);
  }
};

SpinClock spin_until(Instant end) {
  while (os::now() < end) {
  }
  return {};
}

double spun_share() {
  const SpinClock start;
  const SpinClock warm = spin_until(start.wall + trial_warm_up);
  if (const double share = spin_until(start.wall + undisturbed_length).share_since(start);
      share > 0.97)
    return share;
  return spin_until(warm.wall + trial_length).share_since(warm);
}

}  // namespace

Rivals count_rivals(const Standing& ours, const os::path& proc) {
  const int own_niceness = ::getpriority(PRIO_PROCESS, 0);
  Rivals rivals{.are_all_in_our_group = true};
  const auto count = [&](const os::path& task, const TaskState& state) {
    if (!state.is_runnable() || !std::ranges::binary_search(ours.processors, state.processor()))
      return;
    KernelFile membership{task / "cgroup"};
    const std::string_view group = group_in(membership.read(), "cpu");
    rivals.count += 1;
    rivals.weight += state.weight(own_niceness);
    if (!ours.quota_group.empty() && is_within(group, ours.quota_group)) rivals.under_quota += 1;
    if (group != ours.group) rivals.are_all_in_our_group = false;
  };
  const std::string self = std::to_string(::getpid());
  for (const os::path& process : tasks_in(proc)) {
    if (process.filename() == self) continue;
    if (const TaskState state{process}; state.threads() <= 1) {
      count(process, state);
      continue;
    }
    for (const os::path& thread : tasks_in(process / "task")) count(thread, TaskState{thread});
  }
  return rivals;
}

std::optional<double> try_processor(const CpuSituation& expected) {
  // Any file that all agents of a machine share would do.
  const os::Fd turn{::open("/proc/stat", O_RDONLY | O_CLOEXEC)};
  if (::flock(turn.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) return std::nullopt;
  const double first = spun_share();
  if (expected.explains(first)) return first;
  std::this_thread::sleep_for(trial_warm_up);
  const double second = spun_share();
  return expected.explains(second) ? second : (first + second) / 2;
}

}  // namespace isobar::sensors

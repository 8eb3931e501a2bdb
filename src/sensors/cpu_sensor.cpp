#include "sensors/cpu_sensor.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isobar::sensors {
namespace {

constexpr double census_budget = 0.005;  // Of a core.
constexpr double notable_load = 0.15;    // In cores.
constexpr double niced_weight = 0.1;     // That of `nice` with no argument.

}  // namespace

std::uint32_t usable_cpus() {
  const auto processors = static_cast<double>(os::usable_processors().size());
  return static_cast<std::uint32_t>(std::ceil(std::min(processors, ControlGroups{}.quota().cores)));
}

CpuSensor::CpuSensor(ControlGroups& groups, Instant now)
    : groups_{groups}, calibration_{now, groups.is_visible()} {}

Contest CpuSensor::contest_since(const Counters& before) const {
  const auto& [now, use, quota] = counters_;
  const os::ProcessorTicks ours = use.usable - before.use.usable;
  const os::ProcessorTicks all = use.machine - before.use.machine;
  const double cores = std::max(1U, use.usable_count);
  const auto in_cores = [&](double ticks) {
    return std::clamp(cores * ticks / std::max(1.0, ours.total), 0.0, cores);
  };
  Contest contest{.cores = cores,
                  .idle = cores - in_cores(ours.busy()),
                  .stolen = in_cores(ours.stolen),
                  .quota = quota.cores};

  if (!quota.group.empty() && quota.group == before.quota.group) {
    contest.is_throttled = quota.throttled_periods - before.quota.throttled_periods >
                           0.5 * std::max(2.0, quota.periods - before.quota.periods);
    if (quota.used && before.quota.used)
      contest.quota_used = (*quota.used - *before.quota.used) / (now - before.time);
  }
  // The kernel counts runnable tasks for the whole machine; ours are those on our busy cores.
  const double our_part = std::clamp(ours.busy() / std::max(1.0, all.busy()), 0.0, 1.0);
  const double count = std::max(cores - contest.idle, (use.runnable - 1.0) * our_part);
  const double niced = std::clamp(ours.niced / std::max(1.0, ours.busy()), 0.0, 1.0);
  contest.rivals = {.count = count,
                    .weight = count * std::lerp(1.0, niced_weight, niced),
                    .under_quota = contest.is_throttled ? count : 0};
  return contest;
}

void CpuSensor::name_rivals(Contest& contest, Standing standing) {
  const double busy = contest.cores - contest.idle;
  const bool is_use_unknown = contest.quota < no_quota && !counters_.quota.used;
  const bool matters = contest.is_crowded() ||
                       (busy > notable_load && (is_use_unknown || calibration_.suspects_limit()));
  if (std::optional<Census> fresh = counting_.take()) census_ = fresh;
  if (!matters) {
    census_.reset();
    contest.rivals = {};
    return;
  }
  counting_.repeat(counters_.time, census_ ? census_->cost / census_budget : 0s,
                   [standing = std::move(standing)] {
                     return Census{count_rivals(standing), os::thread_processor_time()};
                   });
  // In a container, the rivals may be out of sight.
  if (!census_ || census_->rivals.count < busy - 0.5) return;
  contest.rivals = census_->rivals;
  if (is_use_unknown)
    contest.quota_used = std::min(
        contest.quota, busy * contest.rivals.under_quota / std::max(1.0, contest.rivals.count));
}

Cpu CpuSensor::read(Instant now, bool may_try) {
  std::vector<unsigned> processors = os::usable_processors();
  Counters before = std::exchange(
      counters_, {now, os::parse_processor_use(stat_.read(), processors), groups_.quota()});
  if (before.use.usable_count != counters_.use.usable_count) before.use = {};

  // A trial shows in the counters, so the reading from before it stands.
  if (!trial_.is_pending()) {
    Contest contest = contest_since(before);
    name_rivals(contest,
                {std::move(processors), std::string{groups_.cpu_group()}, counters_.quota.group});
    situation_ = {contest.rivals, share_in(contest), contest.is_crowded()};
    latest_ = {.limit = std::min(contest.cores, contest.quota),
               .machine_count = counters_.use.machine_count,
               .idle = contest.is_throttled
                           ? 0
                           : std::clamp(contest.quota - contest.quota_used, 0.0, contest.idle)};
    if (calibration_.wants_trial(situation_, now) && may_try)
      trial_.start(now, [expected = situation_] { return try_processor(expected); });
  } else if (const std::optional<double> measured = trial_.take().value_or(std::nullopt)) {
    calibration_.on_trial(situation_, *measured, now);
  }
  latest_.share = calibration_.corrected(situation_);
  return latest_;
}

}  // namespace isobar::sensors

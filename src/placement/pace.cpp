#include "placement/pace.h"

#include <cmath>

namespace isobar::placement {

void TrackRecord::add(bool has_succeeded, Tally all) {
  if (streak_ == 0) before_streak_ = successes_ == 0 ? Tally{} : all;
  streak_ = has_succeeded ? 0 : streak_ + 1;
  successes_ += has_succeeded ? 1 : 0;
}

bool TrackRecord::is_at_fault(Tally all) const {
  if (streak_ < 3) return false;
  const auto passed = static_cast<double>(all.successes - before_streak_.successes);
  const auto failed = static_cast<double>(all.failures - before_streak_.failures - streak_);
  const double chance_of_failure = (failed + 1) / (passed + failed + 2);
  // A host that has run many tasks has had many chances of a streak.
  return std::pow(chance_of_failure, streak_) < 0.01 / std::pow(1.0 + successes_, 2);
}

}  // namespace isobar::placement

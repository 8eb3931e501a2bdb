#pragma once

#include <cmath>
#include <cstdint>

#include "base/units.h"

namespace isobar::leases {

/// In UTC, since the epoch.
inline std::int64_t day_of(WallTime time) {
  return static_cast<std::int64_t>(std::floor(time.time_since_epoch() / 24h));
}

/// What a schedule has sent on one path. `share` is always that path's part of the daily budget.
/// Heavy probes are spread over the day, so that the budget is not gone by the morning.
struct DailyBudget {
  WallTime probed_at;
  WallTime loaded_at;  ///< By the last heavy probe, which cost `last_load`.
  Bytes last_load;
  Bytes spent;  ///< On the day of `probed_at`.

  Bytes left(Bytes share, WallTime now) const;
  /// Whether a probe like the last heavy one fits, and is not too soon after it.
  bool affords_load(Bytes share, WallTime now) const;
  void charge(Bytes sent, bool was_heavy, WallTime now);
};

}  // namespace isobar::leases

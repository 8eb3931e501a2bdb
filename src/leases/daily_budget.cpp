#include "leases/daily_budget.h"

#include <algorithm>

namespace isobar::leases {

Bytes DailyBudget::left(Bytes share, WallTime now) const {
  return day_of(now) > day_of(probed_at) ? share
                                         : Bytes{share.count - std::min(share, spent).count};
}

bool DailyBudget::affords_load(Bytes share, WallTime now) const {
  constexpr Bytes least_load{200'000};
  // One that the share cut short cost nearly all of it, and is tried again the next day.
  const Bytes cost = std::min(last_load, share);
  return left(share, now) >= std::max(least_load, cost) &&
         abs(now - loaded_at) >= Seconds{24h} * (cost.bits() / share.bits());
}

void DailyBudget::charge(Bytes sent, bool was_heavy, WallTime now) {
  if (day_of(now) > day_of(probed_at)) spent = {};
  spent += sent;
  probed_at = now;
  if (!was_heavy) return;
  loaded_at = now;
  last_load = sent;
}

}  // namespace isobar::leases

#include "leases/turn.h"

#include <algorithm>

namespace isobar::leases {

Turn::Turn(std::size_t arbiters, WallTime now, Seed seed)
    : random_{seed}, rank_{rank_at(now, random_.below(1 << 30))}, answers_(arbiters) {}

Seconds Turn::ask(Seconds length, Instant now) {
  constexpr double clock_drift = 1e-3;
  std::ranges::replace(answers_, Answer::granted, Answer::none);
  const Seconds term = std::max(lease_term, length + lease_term / 2);
  // An arbiter counts from when it hears the request, which is later than this.
  asked_until_ = now + term * (1 - clock_drift);
  return term;
}

bool Turn::end_round() {
  const bool has_all = std::ranges::count(answers_, Answer::none) == 0;
  safe_until_ = has_all ? asked_until_ : Instant::min();
  return has_all;
}

}  // namespace isobar::leases

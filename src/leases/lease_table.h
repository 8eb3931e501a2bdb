#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/units.h"

namespace isobar::leases {

/// A lease runs out this long after its last renewal, unless it was taken for longer.
inline constexpr Seconds lease_term = 10s;

/// A place in every arbiter's queue at once. The lowest goes first.
using Rank = std::uint64_t;

/// By the time of asking. `chance` tells apart those who ask in the same microsecond.
Rank rank_at(WallTime time, std::uint64_t chance);

/// One arbiter's record of who may load which hosts and links. A lease that is not renewed runs
/// out, so a dead holder blocks nobody. Nothing is granted that an earlier claim waits for, so the
/// earliest gets all that it needs from every arbiter in the end.
class LeaseTable {
 public:
  using Holder = std::uint64_t;

  /// Takes or renews all of `resources` until at least `until`, or waits for them.
  [[nodiscard]] bool acquire(Holder holder, Rank rank, std::vector<std::string> resources,
                             Instant until, Instant now);
  /// False unless it still holds them.
  bool renew(Holder holder, Instant until, Instant now);
  /// It keeps its place in the queue for as long as it goes on asking.
  void give_back(Holder holder);
  void forget(Holder holder) { claims_.erase(holder); }

 private:
  struct Claim {
    Rank rank = 0;
    std::vector<std::string> resources;
    Instant held_until;
    Instant waits_until;
  };
  std::map<Holder, Claim> claims_;
};

}  // namespace isobar::leases

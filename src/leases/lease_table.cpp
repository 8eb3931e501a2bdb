#include "leases/lease_table.h"

#include <algorithm>

namespace isobar::leases {

Rank rank_at(WallTime time, std::uint64_t chance) {
  constexpr int chance_bits = 11;
  return static_cast<Rank>(time.time_since_epoch() / 1us) << chance_bits |
         chance % (1 << chance_bits);
}

bool LeaseTable::acquire(Holder holder, Rank rank, std::vector<std::string> resources,
                         Instant until, Instant now) {
  std::erase_if(claims_, [&](const auto& entry) {
    return std::max(entry.second.held_until, entry.second.waits_until) <= now;
  });
  Claim& claim = claims_[holder];
  if (claim.resources == resources && renew(holder, until, now)) return true;
  claim = {rank, std::move(resources), Instant::min(), now + lease_term};
  const bool is_blocked = std::ranges::any_of(claims_, [&](const auto& entry) {
    const Claim& other = entry.second;
    return entry.first != holder && (other.held_until > now || other.rank < rank) &&
           std::ranges::find_first_of(other.resources, claim.resources) != other.resources.end();
  });
  if (!is_blocked) claim.held_until = until;
  return !is_blocked;
}

bool LeaseTable::renew(Holder holder, Instant until, Instant now) {
  const auto claim = claims_.find(holder);
  if (claim == claims_.end() || claim->second.held_until <= now) return false;
  claim->second.held_until = std::max(claim->second.held_until, until);
  return true;
}

void LeaseTable::give_back(Holder holder) {
  if (const auto claim = claims_.find(holder); claim != claims_.end())
    claim->second.held_until = Instant::min();
}

}  // namespace isobar::leases

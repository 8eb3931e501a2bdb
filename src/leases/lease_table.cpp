#include "leases/lease_table.h"

namespace isobar::leases {

std::optional<std::string> LeaseTable::acquire(std::span<const std::string> resources,
                                               Holder holder, Instant until, Instant now) {
  std::erase_if(leases_, [&](const auto& entry) { return entry.second.until <= now; });
  for (const std::string& resource : resources) {
    const auto lease = leases_.find(resource);
    if (lease != leases_.end() && lease->second.holder != holder) return resource;
  }
  for (const std::string& resource : resources) leases_[resource] = {holder, until};
  return std::nullopt;
}

void LeaseTable::release(Holder holder) {
  std::erase_if(leases_, [&](const auto& entry) { return entry.second.holder == holder; });
}

}  // namespace isobar::leases

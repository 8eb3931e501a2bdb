#include "leases/claims.h"

#include <algorithm>

#include <fmt/format.h>

#include "network/layout.h"

namespace isobar::leases {

std::string host_lease(std::string_view host) { return fmt::format("host {}", host); }

std::map<std::string, std::vector<std::string>> claims_for(const std::vector<std::string>& hosts,
                                                           const network::Map* map,
                                                           const std::set<std::string>& live) {
  std::map<std::string, std::vector<std::string>> claims;
  for (const std::string& host : hosts) claims[host].push_back(host_lease(host));
  if (map == nullptr) return claims;

  HostSet loaded;
  for (const std::string& host : hosts) {
    if (const auto index = map->find(host)) loaded.insert(*index);
  }
  // A host that is not on the map could be behind any link.
  if (loaded.size() < hosts.size()) loaded = map->all();
  for (const network::Link& link : map->links) {
    if (network::is_private(link, map->all()) || link.paths.among(loaded).blocks.empty()) continue;
    const std::vector<std::string> senders = map->names(link.paths.sources());
    const auto arbiter =
        std::ranges::find_if(senders, [&](const std::string& name) { return live.contains(name); });
    if (arbiter != senders.end()) claims[*arbiter].push_back(fmt::format("link {}", link.id));
  }
  return claims;
}

}  // namespace isobar::leases

#include "leases/claims.h"

#include <algorithm>

#include <fmt/format.h>

#include "network/layout.h"

namespace isobar::leases {

std::string host_lease(std::string_view host) { return fmt::format("host {}", host); }

std::map<std::string, std::vector<std::string>> claims_for(const std::vector<std::string>& hosts,
                                                           const network::Map* map,
                                                           const std::set<std::string>& live,
                                                           bool beyond_grid) {
  std::map<std::string, std::vector<std::string>> claims;
  const auto claim = [&](const std::string& lease, const auto& candidates) {
    int arbiters = 0;
    for (const std::string& name : candidates) {
      if (live.contains(name) && arbiters++ < 2) claims[name].push_back(lease);
    }
  };
  HostSet loaded;
  for (const std::string& host : hosts) {
    claims[host].push_back(host_lease(host));
    if (const auto index = map != nullptr ? map->find(host) : std::nullopt) loaded.insert(*index);
  }
  const bool is_unmapped = beyond_grid || loaded.size() < hosts.size();
  if (is_unmapped) claim("unmapped links", live);
  if (map == nullptr) return claims;

  if (is_unmapped) loaded = map->all();
  for (const network::Link& link : map->links) {
    if (network::is_private(link, map->all()) || link.paths.among(loaded).blocks.empty()) continue;
    std::vector<std::string> senders = map->names(link.paths.sources());
    std::ranges::sort(senders);
    claim(fmt::format("link {}", link.id), senders);
  }
  return claims;
}

}  // namespace isobar::leases

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "network/map.h"

namespace isobar::leases {

std::string host_lease(std::string_view host);

/// The leases that heavy probes among `hosts` need, by the host that grants them: each host's own,
/// and one for every shared link between them. A link's arbiter is the first of the `live` hosts
/// that send over it, so all who have the same map and directory ask the same one.
std::map<std::string, std::vector<std::string>> claims_for(const std::vector<std::string>& hosts,
                                                           const network::Map* map,
                                                           const std::set<std::string>& live);

}  // namespace isobar::leases

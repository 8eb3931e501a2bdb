#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "network/map.h"

namespace isobar::leases {

std::string host_lease(std::string_view host);

/// The leases that heavy probes among `hosts` need, by the hosts that grant them: each host's own,
/// and one for every shared link between them. A link's arbiters are the first two of the `live`
/// hosts that send over it, so those who disagree on one host's death still ask a common one.
///
/// A host that is not on the map could be behind any link, as could a server `beyond_grid`. Probes
/// of these take every lease, and one for the links that nobody knows.
std::map<std::string, std::vector<std::string>> claims_for(const std::vector<std::string>& hosts,
                                                           const network::Map* map,
                                                           const std::set<std::string>& live,
                                                           bool beyond_grid = false);

}  // namespace isobar::leases

#pragma once

#include <map>
#include <string>

#include "gossip/policy.h"
#include "network/map.h"

namespace isobar::gossip {

/// Where the map puts each host, by name: the way down its tree of sites, in octal digits.
using Places = std::map<std::string, std::string>;

Places places_on(const network::Map& map);

/// A host that is not on the map is placed by the site that it declares.
Member place_member(HostIndex index, const directory::HostRecord& record, const Places& places);

}  // namespace isobar::gossip

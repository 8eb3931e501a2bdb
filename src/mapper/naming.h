#pragma once

#include <span>
#include <string>

#include "base/random.h"
#include "mapper/testbed.h"
#include "network/cross_traffic.h"
#include "network/map.h"

namespace isobar::mapper {

/// What a host says of itself. Only names and labels come from it, never the map's shape.
struct HostFacts {
  std::string name;
  std::string site;
  std::string interface;
  Bandwidth interface_speed;
  network::HostTraffic traffic;
};

/// Names the sites and links of a map. `facts` has one entry per host.
void name_parts(network::Map& map, std::span<const HostFacts> facts);

/// Says, for each shared link that lacks a detail, which routers all its paths pass.
void locate_links(network::Map& map, const HostSet& hosts, Testbed& testbed, Random& random);

}  // namespace isobar::mapper

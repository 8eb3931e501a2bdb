#pragma once

#include "gossip/roster.h"
#include "network/map.h"

namespace isobar::gossip {

Places places_on(const network::Map& map);

}  // namespace isobar::gossip

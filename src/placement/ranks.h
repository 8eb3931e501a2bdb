#pragma once

#include "network/map.h"
#include "placement/estimate.h"

// Where the ranks of a parallel program go.
namespace isobar::placement {

struct RankBlock {
  const directory::Host* host = nullptr;
  std::uint32_t ranks = 0;
};

/// Chooses hosts for that many ranks, or with zero takes all that `offers` has room for.
///
/// A parallel program goes at the pace of its slowest path and its slowest host, so it takes the
/// set for which those are least bad, and then the one with the fewest hosts. Ranks are ordered so
/// that a ring of them crosses each link of the map as seldom as it can. Without a map, the
/// declared sites and clusters stand in. Throws Error if no hosts that can dial one another have
/// the slots.
std::vector<RankBlock> place_ranks(const directory::Directory& grid, const network::Map* map,
                                   const std::vector<Estimate>& offers, std::uint32_t ranks);

}  // namespace isobar::placement

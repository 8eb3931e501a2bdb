#pragma once

#include <span>
#include <vector>

#include "network/cost.h"

namespace isobar::network {

/// The hops of a pipelined chain from `root` through `receivers`. It visits each group of the map
/// once, so on a tree it crosses each link at most once.
std::vector<Transfer> broadcast_chain(const Map& map, HostIndex root, const HostSet& receivers,
                                      Bytes size);

/// `size` from each of `senders` to each of `receivers` other than itself.
std::vector<Transfer> exchange(const HostSet& senders, const HostSet& receivers, Bytes size);

}  // namespace isobar::network

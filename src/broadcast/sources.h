#pragma once

#include "broadcast/load.h"

namespace isobar::broadcast {

struct Portion {
  HostId holder;
  double share = 1;
};

/// Where to fetch from: the holder with the earliest predicted finish, and beside it those that
/// clearly hasten it over paths that compete for no link. Empty if the map has no way from any.
std::vector<Portion> choose_sources(const network::Map& map, std::span<const directory::Host> hosts,
                                    std::span<const HostId> holders, std::string_view receiver,
                                    Bytes size, WallTime now);

struct Keeper {
  HostId id;
  std::string site;
};

/// The order in which hosts should get further replicas of `name`: sites that have fewer come
/// first, and within that the order differs from name to name.
std::vector<HostId> replica_order(std::string_view name, std::vector<Keeper> candidates,
                                  std::span<const Keeper> holders);

}  // namespace isobar::broadcast

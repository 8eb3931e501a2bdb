#pragma once

#include "broadcast/load.h"

namespace isobar::broadcast {

struct LinkUse {
  Bandwidth copying;
  Bandwidth other;  ///< The least that the hosts' counters imply.
  Bandwidth reserved;
};

struct RunningCopy {
  directory::Booking booking;  ///< As it should stand now.
  std::optional<Seconds> time_left;
};

/// What the links carry now.
struct Use {
  std::vector<LinkUse> links;  ///< One for each of the map's.
  std::vector<RunningCopy> copies;
};

Use use_of(const network::Map& map, std::span<const directory::Host> hosts, WallTime now);

}  // namespace isobar::broadcast

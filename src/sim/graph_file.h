#pragma once

#include <string_view>

#include "sim/platform.h"

namespace isobar::sim {

/// Reads GraphML with the Internet Topology Zoo's attributes. Each node is a router with a host,
/// or with its share of `choice.hosts`. Throws Error on a fault.
Platform read_graph(std::string_view text, const PlatformChoice& choice, Random& random);

}  // namespace isobar::sim

#pragma once

#include <span>

#include "network/map.h"

namespace isobar::network {

/// A host's lasting traffic, apart from probes.
struct HostTraffic {
  Bandwidth sending;
  Bandwidth receiving;
};

/// The least traffic that must be crossing a cut, given one entry per host of the map. Traffic
/// inside a group cancels out, so only the group's surplus counts.
Bandwidth cross_traffic(const Cut& cut, std::span<const HostTraffic> traffic);

}  // namespace isobar::network

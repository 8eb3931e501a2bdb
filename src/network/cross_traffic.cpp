#include "network/cross_traffic.h"

#include <algorithm>
#include <cmath>

namespace isobar::network {

Bandwidth cross_traffic(const Cut& cut, std::span<const HostTraffic> traffic) {
  Bandwidth out;
  Bandwidth in;
  for (const HostIndex host : cut.side.list()) {
    out += traffic[host].sending;
    in += traffic[host].receiving;
  }
  const Bandwidth inside = cut.side.size() == 1 ? Bandwidth{} : std::min(out, in);
  return (cut.direction == Direction::in ? Bandwidth{} : out - inside) +
         (cut.direction == Direction::out ? Bandwidth{} : in - inside);
}

}  // namespace isobar::network

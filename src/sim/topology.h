#pragma once

#include <optional>
#include <vector>

#include "base/units.h"
#include "network/path_set.h"

namespace isobar::sim {

/// One direction of a cable, or both where they compete.
using Wire = std::size_t;

/// What a packet passes from one host to another.
struct Way {
  std::vector<Wire> wires;
  Seconds delay{};
};

/// Routers, cables and hosts. Packets take the fewest hops.
class Topology {
 public:
  using Router = std::size_t;
  using Wire = sim::Wire;

  Router add_router();
  HostIndex add_host(Router router, Bandwidth out, Bandwidth in);
  /// Returns the wire from `a` to `b`.
  Wire connect(Router a, Router b, Bandwidth forward, Bandwidth back, Seconds delay = {});
  Wire connect_half_duplex(Router a, Router b, Bandwidth rate);
  void set_capacity(Wire wire, Bandwidth capacity) { capacities_[wire] = capacity; }

  std::size_t host_count() const { return hosts_.size(); }
  Router router_of(HostIndex host) const { return hosts_[host].router; }
  Wire wire_out_of(HostIndex host) const { return hosts_[host].out; }
  Bandwidth capacity(Wire wire) const { return capacities_[wire]; }
  const std::vector<Bandwidth>& capacities() const { return capacities_; }
  Seconds delay(Wire wire) const { return delays_[wire]; }
  /// None if no cables join the two.
  std::optional<Way> way(network::Path path) const;

 private:
  struct Host {
    Router router;
    Wire out;
    Wire in;
  };
  struct Cable {
    Router to;
    Wire there;
    Wire back;
  };
  struct Hop {
    std::uint32_t to = UINT32_MAX;
    std::uint32_t wire = 0;
  };
  Wire add_wire(Bandwidth capacity, Seconds delay);
  const std::vector<Hop>& hops_towards(Router destination) const;

  std::vector<Host> hosts_;
  std::vector<Bandwidth> capacities_;
  std::vector<Seconds> delays_;
  std::vector<std::vector<Cable>> cables_;           // By router.
  mutable std::vector<std::vector<Hop>> next_hops_;  // By destination, then by router.
};

}  // namespace isobar::sim

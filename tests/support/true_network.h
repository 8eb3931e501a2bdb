#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/random.h"
#include "network/cost.h"

namespace isobar::test {

using network::Path;

/// A network as it really is: routers, cables and shortest paths. It shares no code with the map,
/// so it can judge one.
class TrueNetwork {
 public:
  using Router = std::size_t;
  using Wire = std::size_t;

  Router add_router() { return routers_++; }
  HostIndex add_host(Router router, Bandwidth out, Bandwidth in);
  /// Returns the wire from `a` to `b`.
  Wire connect(Router a, Router b, Bandwidth forward, Bandwidth back, Seconds delay = {});
  Wire connect_half_duplex(Router a, Router b, Bandwidth rate);
  void set_capacity(Wire wire, Bandwidth capacity) { capacities_[wire] = capacity; }

  std::size_t host_count() const { return hosts_.size(); }
  Router router_of(HostIndex host) const { return hosts_[host].router; }
  Wire wire_out_of(HostIndex host) const { return hosts_[host].out; }
  Bandwidth capacity(Wire wire) const { return capacities_[wire]; }
  std::vector<Wire> route(Path path) const;
  Seconds round_trip(Path path) const;
  Bandwidth rate(Path path) const;

  struct Flow {
    Path path;
    Bandwidth pace = Bandwidth::unlimited();
    double weight = 1;
  };
  /// Weighted max-min rates. `queues` gets the wires that hold a flow back.
  std::vector<Bandwidth> share(const std::vector<Flow>& flows,
                               std::vector<Wire>* queues = nullptr) const;
  /// When each transfer ends under fair sharing.
  std::vector<Seconds> finish_times(const std::vector<network::Transfer>& transfers) const;

 private:
  struct Host {
    Router router;
    Wire out;
    Wire in;
  };
  struct Hop {
    Router to;
    Wire wire;
    Seconds delay;
  };
  Wire add_wire(Bandwidth capacity);
  std::vector<Hop> hops(Router from, Router to) const;

  std::size_t routers_ = 0;
  std::vector<Host> hosts_;
  std::vector<Bandwidth> capacities_;
  std::map<Router, std::vector<Hop>> neighbours_;
  mutable std::map<Router, std::vector<Hop>> next_hops_;  // By destination, then by router.
};

enum class Shape : std::uint8_t { star, wide_star, deep_tree, ring, mesh, half_duplex };

/// Hosts are dealt to the sites in random order, and every rate is drawn at random.
TrueNetwork random_network(Shape shape, std::size_t hosts, std::size_t sites, Random& random);

/// Two to ten transfers of 5 to 50 MB.
std::vector<network::Transfer> random_transfers(std::size_t hosts, Random& random);

}  // namespace isobar::test

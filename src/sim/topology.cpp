#include "sim/topology.h"

namespace isobar::sim {
namespace {
constexpr Seconds host_wire_delay = 25us;
}

Topology::Router Topology::add_router() {
  next_hops_.clear();
  cables_.emplace_back();
  return cables_.size() - 1;
}

Wire Topology::add_wire(Bandwidth capacity, Seconds delay) {
  capacities_.push_back(capacity);
  delays_.push_back(delay);
  return capacities_.size() - 1;
}

HostIndex Topology::add_host(Router router, Bandwidth out, Bandwidth in) {
  hosts_.push_back({router, add_wire(out, host_wire_delay), add_wire(in, host_wire_delay)});
  return static_cast<HostIndex>(hosts_.size() - 1);
}

Wire Topology::connect(Router a, Router b, Bandwidth forward, Bandwidth back, Seconds delay) {
  next_hops_.clear();
  const Wire homeward = add_wire(back, delay);
  const Wire outward = add_wire(forward, delay);
  cables_[a].push_back({b, outward, homeward});
  cables_[b].push_back({a, homeward, outward});
  return outward;
}

Wire Topology::connect_half_duplex(Router a, Router b, Bandwidth rate) {
  const Wire wire = connect(a, b, rate, rate);
  cables_[a].back().back = cables_[b].back().there = wire;
  return wire;
}

const std::vector<Topology::Hop>& Topology::hops_towards(Router destination) const {
  next_hops_.resize(cables_.size());
  std::vector<Hop>& next = next_hops_[destination];
  if (!next.empty()) return next;
  next.resize(cables_.size());
  std::vector<Router> reached{destination};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const Cable& cable : cables_[reached[i]]) {
      if (cable.to == destination || next[cable.to].to != Hop{}.to) continue;
      next[cable.to] = {static_cast<std::uint32_t>(reached[i]),
                        static_cast<std::uint32_t>(cable.back)};
      reached.push_back(cable.to);
    }
  }
  return next;
}

std::optional<Way> Topology::way(network::Path path) const {
  constexpr std::size_t usual_length = 24;
  Way way;
  way.wires.reserve(usual_length);
  way.wires.push_back(hosts_[path.from].out);
  const Router destination = router_of(path.to);
  for (Router at = router_of(path.from); at != destination;) {
    const Hop hop = hops_towards(destination)[at];
    if (hop.to == Hop{}.to) return std::nullopt;
    way.wires.push_back(hop.wire);
    at = hop.to;
  }
  way.wires.push_back(hosts_[path.to].in);
  for (const Wire wire : way.wires) way.delay += delays_[wire];
  return way;
}

}  // namespace isobar::sim

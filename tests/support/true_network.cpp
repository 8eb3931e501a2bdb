#include "support/true_network.h"

#include <algorithm>
#include <numeric>

namespace isobar::test {

Bandwidth TrueNetwork::rate(Path path) const {
  Bandwidth least = Bandwidth::unlimited();
  for (const Wire wire : route(path)) least = std::min(least, capacity(wire));
  return least;
}

std::vector<Bandwidth> TrueNetwork::share(const std::vector<Flow>& flows,
                                          std::vector<Wire>* queues) const {
  std::vector<std::vector<Wire>> routes;
  routes.reserve(flows.size());
  for (const Flow& flow : flows) routes.push_back(route(flow.path));
  std::vector<Bandwidth> spare = capacities();
  std::vector<double> weight(spare.size());
  for (std::size_t i = 0; i < flows.size(); ++i) {
    for (const Wire wire : routes[i]) weight[wire] += flows[i].weight;
  }
  std::vector<Bandwidth> rates(flows.size());
  std::vector<std::size_t> rising(flows.size());
  std::iota(rising.begin(), rising.end(), 0);
  while (!rising.empty()) {
    // The next flow to stop, and where. Of equal wires in a row, the queue forms at the first.
    Bandwidth level = Bandwidth::unlimited();
    std::size_t first = rising.front();
    std::optional<Wire> full;
    for (const std::size_t i : rising) {
      if (flows[i].pace * (1 / flows[i].weight) < level)
        std::tie(level, first, full) =
            std::tuple{flows[i].pace * (1 / flows[i].weight), i, std::nullopt};
      for (const Wire wire : routes[i]) {
        const Bandwidth fills_at = spare[wire] * (1 / weight[wire]);
        if (fills_at < level * (1 - 1e-9)) std::tie(level, full) = std::pair{fills_at, wire};
      }
    }
    if (full && queues != nullptr) queues->push_back(*full);
    std::erase_if(rising, [&](std::size_t i) {
      if (full ? std::ranges::count(routes[i], *full) == 0 : i != first) return false;
      rates[i] = level * flows[i].weight;
      for (const Wire wire : routes[i]) {
        spare[wire] -= rates[i];
        weight[wire] -= flows[i].weight;
      }
      return true;
    });
  }
  return rates;
}

std::vector<Seconds> TrueNetwork::finish_times(
    const std::vector<network::Transfer>& transfers) const {
  std::vector<Seconds> ends(transfers.size());
  std::map<std::size_t, double> bits_left;
  for (std::size_t i = 0; i < transfers.size(); ++i) bits_left[i] = transfers[i].size.bits();
  for (Seconds now{}; !bits_left.empty();) {
    std::vector<Flow> flows;
    flows.reserve(bits_left.size());
    for (const auto& [i, bits] : bits_left) flows.push_back({transfers[i].path});
    const std::vector<Bandwidth> rates = share(flows);
    Seconds step = Seconds::max();
    for (std::size_t flow = 0; const auto& [i, bits] : bits_left)
      step = std::min(step, Seconds{bits / rates[flow++].bits_per_second});
    now += step;
    for (std::size_t flow = 0; auto& [i, bits] : bits_left) {
      bits -= rates[flow++].bits_per_second * step.count();
      ends[i] = now;
    }
    std::erase_if(bits_left, [](const auto& entry) { return entry.second < 1; });
  }
  return ends;
}

TrueNetwork random_network(Shape shape, std::size_t hosts, std::size_t sites, Random& random) {
  TrueNetwork network;
  for (std::size_t site = 0; site < sites; ++site) network.add_router();
  const bool is_wide = shape == Shape::wide_star;
  const auto link = [&](TrueNetwork::Router a, TrueNetwork::Router b) {
    const auto draw = [&] {
      return megabits(is_wide ? random.between(130, 280) : random.between(20, 90));
    };
    const Bandwidth forward = draw();
    if (shape == Shape::half_duplex && a % 2 == 0)
      return network.connect_half_duplex(a, b, forward);
    return network.connect(a, b, forward, random.below(2) == 0 ? forward : draw());
  };
  const TrueNetwork::Router core = network.add_router();
  for (std::size_t site = 0; site < sites; ++site) {
    if (shape == Shape::ring) {
      link(site, (site + 1) % sites);
    } else if (shape == Shape::mesh) {
      for (std::size_t other = 0; other < site; ++other) link(site, other);
    } else {
      link(site, shape == Shape::deep_tree && site >= 3 ? site / 3 - 1 : core);
    }
  }
  for (const HostIndex place : random.shuffled(HostSet::first(hosts).list())) {
    const Bandwidth rate =
        megabits(is_wide ? 100 : random.pick(std::vector{50.0, 100.0, 100.0, 100.0, 200.0}));
    network.add_host(place % sites, rate, rate);
  }
  return network;
}

std::vector<network::Transfer> random_transfers(std::size_t hosts, Random& random) {
  std::vector<network::Transfer> transfers(2 + random.below(9));
  for (network::Transfer& transfer : transfers) {
    const std::vector<HostIndex> ends = random.sample(HostSet::first(hosts).list(), 2);
    transfer = {{ends[0], ends[1]}, {static_cast<std::uint64_t>(random.between(5e6, 50e6))}};
  }
  return transfers;
}

}  // namespace isobar::test

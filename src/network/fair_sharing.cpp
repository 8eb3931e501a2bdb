#include "network/fair_sharing.h"

#include <algorithm>
#include <limits>

namespace isobar::network {

Demand demand_of(const Map& map, const Router& router, const Habits& habits, Path path,
                 Bandwidth ceiling, unsigned streams) {
  Demand demand{.route = router.route(path), .ceiling = ceiling, .weight = 1.0 * streams};
  if (habits.window > Bytes{})
    demand.ceiling = std::min(ceiling, (habits.window / map.round_trip(path)) * streams);
  if (habits.favours_short_paths) {
    Seconds delay = map.round_trip(path) + habits.added_delay + 1us;
    for (const LinkIndex link : demand.route) delay += habits.queue / map.links[link].capacity;
    demand.weight *= 1ms / delay;
  }
  if (habits.acknowledgements > 0) {
    // A half-duplex link was measured with its acknowledgements on it, so it is left out.
    demand.way_back = router.route(path.reversed());
    for (const LinkIndex link : demand.route) std::erase(demand.way_back, link);
    demand.acknowledgements = habits.acknowledgements;
  }
  return demand;
}

FairSharing::FairSharing(std::span<const Link> links, const std::vector<Demand>& demands)
    : crossed_(demands.size()), shares_(demands.size()) {
  constexpr auto unused = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> position(links.size(), unused);
  const auto add = [&](Bandwidth capacity, std::optional<LinkIndex> link) {
    bottlenecks_.push_back({.capacity = capacity.bits_per_second, .link = link});
    return static_cast<std::uint32_t>(bottlenecks_.size() - 1);
  };
  std::vector<std::uint32_t> users(links.size());
  for (const Demand& demand : demands) {
    for (const LinkIndex link : demand.route) ++users[link];
    for (const LinkIndex link : demand.way_back) ++users[link];
  }
  for (std::uint32_t flow = 0; flow < demands.size(); ++flow) {
    const Demand& demand = demands[flow];
    const auto narrowest = std::ranges::min_element(
        demand.route, {}, [&](LinkIndex link) { return links[link].capacity; });
    const auto cross = [&](LinkIndex link, double part) {
      if (position[link] == unused || links[link].is_per_stream)
        position[link] = add(links[link].capacity, link);
      crossed_[flow].push_back({position[link], part * demand.weight});
    };
    for (const LinkIndex link : demand.route) {
      if (users[link] > 1 || link == *narrowest) cross(link, 1);  // Or it can never be full.
    }
    for (const LinkIndex link : demand.way_back) cross(link, demand.acknowledgements);
    if (demand.ceiling.is_limited() || demand.route.empty())
      crossed_[flow].push_back({add(demand.ceiling, std::nullopt), demand.weight});
    for (const Crossing crossed : crossed_[flow])
      bottlenecks_[crossed.bottleneck].flows.push_back(flow);
    weights_.push_back(demand.weight);
  }
}

void FairSharing::remove(std::size_t flow) {
  for (const Crossing crossed : crossed_[flow])
    std::erase(bottlenecks_[crossed.bottleneck].flows, flow);
  crossed_[flow].clear();
}

void FairSharing::fill(const Bottleneck& full, std::vector<bool>& stopped) {
  const double level = full.level();
  for (const std::uint32_t flow : full.flows) {
    if (stopped[flow]) continue;
    stopped[flow] = true;
    shares_[flow] = {{level * weights_[flow]}, full.link};
    for (const auto [bottleneck, pull] : crossed_[flow]) {
      bottlenecks_[bottleneck].spare -= level * pull;
      bottlenecks_[bottleneck].pull -= pull;
      --bottlenecks_[bottleneck].rising;
    }
  }
}

const std::vector<Share>& FairSharing::solve() {
  std::vector<Bottleneck*> open;
  for (Bottleneck& bottleneck : bottlenecks_) {
    bottleneck.spare = bottleneck.capacity;
    bottleneck.rising = static_cast<std::uint32_t>(bottleneck.flows.size());
    bottleneck.pull = 0;
    if (bottleneck.rising > 0) open.push_back(&bottleneck);
  }
  for (const std::vector<Crossing>& crossings : crossed_) {
    for (const auto [bottleneck, pull] : crossings) bottlenecks_[bottleneck].pull += pull;
  }
  // Levels only rise as flows stop, so a bottleneck that is the lowest on all of its flows' routes
  // is final. Taking all such at once needs a few sweeps and no sorting.
  std::vector<bool> stopped(shares_.size());
  while (!open.empty()) {
    for (const Bottleneck* bottleneck : open) {
      if (bottleneck->rising > 0 && is_lowest(*bottleneck, stopped)) fill(*bottleneck, stopped);
    }
    std::erase_if(open, [](const Bottleneck* bottleneck) { return bottleneck->rising == 0; });
  }
  return shares_;
}

bool FairSharing::is_lowest(const Bottleneck& candidate, const std::vector<bool>& stopped) const {
  const double level = candidate.level();
  for (const std::uint32_t flow : candidate.flows) {
    if (stopped[flow]) continue;
    for (const Crossing crossed : crossed_[flow]) {
      if (bottlenecks_[crossed.bottleneck].level() < level) return false;
    }
  }
  return true;
}

}  // namespace isobar::network

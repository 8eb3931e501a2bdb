#include "network/fair_sharing.h"

#include <algorithm>
#include <functional>
#include <limits>

namespace isobar::network {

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
  }
  for (std::uint32_t flow = 0; flow < demands.size(); ++flow) {
    const Demand& demand = demands[flow];
    const auto narrowest = std::ranges::min_element(
        demand.route, {}, [&](LinkIndex link) { return links[link].capacity; });
    for (const LinkIndex link : demand.route) {
      if (users[link] == 1 && link != *narrowest) continue;  // It can never be full.
      if (position[link] == unused) position[link] = add(links[link].capacity, link);
      crossed_[flow].push_back(position[link]);
    }
    if (demand.ceiling.is_limited() || demand.route.empty()) {
      crossed_[flow].push_back(add(demand.ceiling, std::nullopt));
    }
    for (const std::uint32_t crossed : crossed_[flow]) bottlenecks_[crossed].flows.push_back(flow);
  }
}

void FairSharing::remove(std::size_t flow) {
  for (const std::uint32_t crossed : crossed_[flow]) std::erase(bottlenecks_[crossed].flows, flow);
  crossed_[flow].clear();
}

const std::vector<Share>& FairSharing::solve() {
  using Entry = std::pair<double, std::uint32_t>;  // The level at which a bottleneck fills.
  std::vector<Entry> heap;
  heap.reserve(bottlenecks_.size());
  for (std::uint32_t i = 0; i < bottlenecks_.size(); ++i) {
    Bottleneck& bottleneck = bottlenecks_[i];
    bottleneck.spare = bottleneck.capacity;
    bottleneck.rising = static_cast<std::uint32_t>(bottleneck.flows.size());
    if (bottleneck.rising > 0) heap.emplace_back(bottleneck.spare / bottleneck.rising, i);
  }
  std::ranges::make_heap(heap, std::greater{});
  std::vector<bool> stopped(shares_.size());
  auto rising =
      std::ranges::count_if(crossed_, [](const auto& crossed) { return !crossed.empty(); });

  while (rising > 0) {
    std::ranges::pop_heap(heap, std::greater{});
    const auto [filed_level, index] = heap.back();
    heap.pop_back();
    const Bottleneck& full = bottlenecks_[index];
    if (full.rising == 0) continue;
    // Levels only rise as flows stop elsewhere, so a stale entry is simply filed again.
    const double level = full.spare / full.rising;
    if (level > filed_level) {
      heap.emplace_back(level, index);
      std::ranges::push_heap(heap, std::greater{});
      continue;
    }
    for (const std::uint32_t flow : full.flows) {
      if (stopped[flow]) continue;
      stopped[flow] = true;
      --rising;
      shares_[flow] = {{level}, full.link};
      for (const std::uint32_t crossed : crossed_[flow]) {
        bottlenecks_[crossed].spare -= level;
        --bottlenecks_[crossed].rising;
      }
    }
  }
  return shares_;
}

}  // namespace isobar::network

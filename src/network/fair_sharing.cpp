#include "network/fair_sharing.h"

#include <algorithm>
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

void FairSharing::fill(const Bottleneck& full, std::vector<bool>& stopped) {
  const double level = full.level();
  for (const std::uint32_t flow : full.flows) {
    if (stopped[flow]) continue;
    stopped[flow] = true;
    shares_[flow] = {{level}, full.link};
    for (const std::uint32_t crossed : crossed_[flow]) {
      bottlenecks_[crossed].spare -= level;
      --bottlenecks_[crossed].rising;
    }
  }
}

const std::vector<Share>& FairSharing::solve() {
  std::vector<Bottleneck*> open;
  for (Bottleneck& bottleneck : bottlenecks_) {
    bottleneck.spare = bottleneck.capacity;
    bottleneck.rising = static_cast<std::uint32_t>(bottleneck.flows.size());
    if (bottleneck.rising > 0) open.push_back(&bottleneck);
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
    for (const std::uint32_t crossed : crossed_[flow]) {
      if (bottlenecks_[crossed].level() < level) return false;
    }
  }
  return true;
}

}  // namespace isobar::network

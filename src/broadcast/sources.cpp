#include "broadcast/sources.h"

namespace isobar::broadcast {
namespace {

// Another source costs a connection and a thread, and the map is not exact.
constexpr double least_split_gain = 1.1;
constexpr Seconds least_split_time = 300ms;
constexpr std::size_t most_sources = 4;

struct Candidate {
  HostId holder;
  network::Path path;
  Seconds alone;
};

}  // namespace

std::vector<Portion> choose_sources(const network::Map& map, std::span<const directory::Host> hosts,
                                    std::span<const HostId> holders, std::string_view receiver,
                                    Bytes size, WallTime now) {
  const std::optional<HostIndex> to = map.find(receiver);
  if (!to) return {};
  const network::Router router{map};
  const Load load = load_on(map, hosts, now);
  std::vector<Candidate> candidates;
  for (const directory::Host& host : hosts) {
    if (std::ranges::find(holders, host.record->id) == holders.end()) continue;
    const std::optional<HostIndex> from = map.find(host.record->name);
    if (!from || *from == *to || !router.narrowest({*from, *to})) continue;
    const network::Transfer whole{{*from, *to}, size};
    const Seconds alone = predict(map, {&whole, 1}, load).front().duration;
    candidates.push_back({host.record->id, whole.path, std::max<Seconds>(alone, 1us)});
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::alone);
  std::vector<Portion> portions;
  std::vector<Bandwidth> used(map.links.size());
  double speed = 0;  // Wholes per second.
  for (const Candidate& candidate : candidates) {
    const network::Route route = router.route(candidate.path);
    const Bandwidth rate = router.rate(candidate.path);
    const double own = 1 / candidate.alone.count();
    const bool competes = std::ranges::any_of(route, [&](network::LinkIndex link) {
      return used[link] + rate > map.links[link].capacity;
    });
    if (!portions.empty() && (competes || speed + own < least_split_gain * speed ||
                              Seconds{1 / speed} < least_split_time))
      continue;
    for (const network::LinkIndex link : route) used[link] += rate;
    speed += own;
    portions.push_back({candidate.holder, own});
    if (portions.size() == most_sources) break;
  }
  for (Portion& portion : portions) portion.share /= speed;
  return portions;
}

std::vector<HostId> replica_order(std::string_view name, std::vector<Keeper> candidates,
                                  std::span<const Keeper> holders) {
  std::ranges::sort(candidates, {}, [&](const Keeper& keeper) {
    return std::hash<std::string>{}(keeper.id.bytes().append(name));
  });
  std::map<std::string, std::size_t> in_site;
  for (const Keeper& holder : holders) ++in_site[holder.site];
  std::multimap<std::size_t, HostId> by_turn;
  for (const Keeper& candidate : candidates)
    by_turn.emplace(in_site[candidate.site]++, candidate.id);
  std::vector<HostId> order;
  for (const auto& [turn, id] : by_turn) order.push_back(id);
  return order;
}

}  // namespace isobar::broadcast

#include "mapper/succession.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/random.h"
#include "mapper/load.h"
#include "network/router.h"

namespace isobar::mapper {

using network::Link;
using network::Map;

void inherit(Map& map, const Map& earlier) {
  Map old = network::with_hosts(earlier, map.names(map.all()));
  // Among fewer hosts several links may have the same paths, and a survey sees the narrowest.
  std::ranges::stable_sort(old.links, {}, &Link::capacity);
  HostSet common;
  for (HostIndex host = 0; host < map.hosts.size(); ++host) {
    if (earlier.find(map.hosts[host].name)) common.insert(host);
  }
  std::uint32_t last_id = 0;
  for (const Link& link : earlier.links) last_id = std::max(last_id, link.id);
  std::set<std::uint32_t> used;
  for (Link& link : map.links) {
    const network::PathSet paths = link.paths.among(common);
    const auto match = std::ranges::find_if(old.links, [&](const Link& before) {
      return before.paths.same_paths(paths) && !used.contains(before.id);
    });
    link.id = match == old.links.end() ? ++last_id : match->id;
    used.insert(link.id);
    if (match == old.links.end()) continue;
    for (const Bandwidth sample : std::exchange(link.samples, match->samples)) link.learn(sample);
  }
}

Map merge(Map whole, const Map& part) {
  const Map fresh = network::with_hosts(part, whole.names(whole.all()));
  HostSet surveyed;
  for (const network::MapHost& host : part.hosts) surveyed.insert(whole.index_of(host.name));

  const network::Router router{fresh};
  Random random{Seed{}};
  for (Link& link : whole.links) {
    const auto same = std::ranges::find(fresh.links, link.id, &Link::id);
    const bool is_newer = same != fresh.links.end() && same->measured_at > link.measured_at;
    Bandwidth seen = is_newer ? same->capacity : Bandwidth{};
    for (const Path path : sample_paths(link.paths.among(surveyed), 16, random)) {
      const Bandwidth rate = router.rate(path);
      if (rate.is_limited() && rate > link.capacity * (1 + link.spread))
        seen = std::max(seen, rate);
    }
    if (seen == Bandwidth{}) continue;
    link.learn(seen);
    link.measured_at = part.surveyed_at;
  }
  for (Link link : fresh.links) {
    if (std::ranges::find(whole.links, link.id, &Link::id) != whole.links.end()) continue;
    const auto cut = link.paths.as_cut(surveyed);
    if (cut && cut->side.size() == 1 && surveyed.size() > 2)
      link.paths = network::PathSet::of(*cut, whole.all());
    whole.links.push_back(std::move(link));
  }
  std::vector<Path> measured;
  std::ranges::set_union(whole.measured, fresh.measured, std::back_inserter(measured));
  whole.measured = std::move(measured);
  return whole;
}

std::vector<std::string> describe_changes(const Map& before, const Map& after) {
  std::vector<std::string> changes;
  for (const Link& link : after.links) {
    const auto old = std::ranges::find(before.links, link.id, &Link::id);
    if (old == before.links.end()) {
      changes.push_back(fmt::format("{} is new, at {}", link.name, to_string(link.capacity)));
    } else if (std::abs(link.capacity / old->capacity - 1) > 2 * old->spread) {
      changes.push_back(fmt::format("{} went from {} to {}", link.name, to_string(old->capacity),
                                    to_string(link.capacity)));
    }
  }
  for (const Link& link : before.links) {
    if (std::ranges::find(after.links, link.id, &Link::id) != after.links.end()) continue;
    changes.push_back(fmt::format("{} is no longer a limit", link.name));
  }
  return changes;
}

}  // namespace isobar::mapper

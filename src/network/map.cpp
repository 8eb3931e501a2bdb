#include "network/map.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/host_list.h"
#include "base/statistics.h"
#include "base/text.h"
#include "forecast/backtest.h"

namespace isobar::network {
namespace {

constexpr std::size_t kept_samples = 16;
constexpr double least_spread = 0.03;  // What one short probe can promise.

void require(bool holds, std::string_view fault) {
  if (holds) return;
  throw Error{ErrorCode::bad_input, fmt::format("the map is damaged: {}", fault),
              "save it again with `isobar map --format json`"};
}

bool is_duration(Seconds time) { return time >= 0s && time < 1h; }

}  // namespace

void Link::learn(Bandwidth sample) {
  if (samples.size() >= kept_samples) samples.erase(samples.begin());
  samples.push_back(sample);
  forecast::Series series;
  for (const Bandwidth past : samples) series.push_back({.value = past.bits_per_second});
  // A link is often measured again because it has changed, so a surprise is believed at once.
  // Selection then stays with it, where a blend of so few samples would go halfway back.
  const forecast::Backtest backtest = forecast::backtest(series, 1, forecast::Method::nws);
  const bool is_surprise = std::abs(sample / capacity - 1) > 2 * spread;
  capacity = is_surprise ? sample : Bandwidth{backtest.next.value};
  std::vector<double> errors{0};
  for (const forecast::Trial& trial : backtest.trials)
    errors.push_back(std::abs(trial.actual - trial.forecast.value));
  spread = std::clamp(quantile(errors, 0.9) / capacity.bits_per_second, least_spread, 1.0);
}

Seconds Map::round_trip(Path path) const {
  const MapHost& from = hosts[path.from];
  const MapHost& to = hosts[path.to];
  return std::max({anchor_round_trips[from.anchor][to.anchor], from.to_anchor, to.to_anchor});
}

bool Map::was_measured(Path path) const { return std::ranges::binary_search(measured, path); }

std::optional<HostIndex> Map::find(std::string_view name) const {
  const auto host = std::ranges::find(hosts, name, &MapHost::name);
  if (host == hosts.end()) return std::nullopt;
  return host - hosts.begin();
}

HostIndex Map::index_of(std::string_view name) const {
  if (const auto index = find(name)) return *index;
  throw Error{ErrorCode::not_found, fmt::format("the map has no host named {}", quoted(name)),
              "see `isobar map` for its hosts, or add new ones with `isobar survey --update`"};
}

std::vector<std::string> Map::names(const HostSet& set) const {
  std::vector<std::string> names;
  for (const HostIndex host : set.list()) names.push_back(hosts[host].name);
  return names;
}

void check_consistent(const Map& map) {
  require(map.hosts.size() <= Map::most_hosts,
          fmt::format("it has over {} hosts", Map::most_hosts));
  const HostSet all = map.all();
  std::set<std::string_view> names;
  for (const MapHost& host : map.hosts) {
    require(is_valid_name(host.name) && is_valid_name(host.site), "a host or site has a bad name");
    require(names.insert(host.name).second, "a host is listed twice");
    require(host.anchor < map.anchor_round_trips.size() && is_duration(host.to_anchor),
            "a host has no round trips");
  }
  for (const auto& row : map.anchor_round_trips) {
    require(row.size() == map.anchor_round_trips.size() && std::ranges::all_of(row, is_duration),
            "its table of round trips is not a square of times");
  }
  require(is_duration(map.habits.added_delay) && map.habits.acknowledgements >= 0 &&
              map.habits.acknowledgements <= 1,
          "its habits are out of range");
  std::set<std::uint32_t> ids;
  for (const Link& link : map.links) {
    require(ids.insert(link.id).second, "two links have one id");
    require(link.capacity >= Bandwidth{1} && link.capacity.is_limited(), "a link has no capacity");
    require(link.spread >= 0 && link.spread <= 1, "a link's spread is not between 0 and 1");
    require(all.includes(link.paths.sources() | link.paths.destinations()),
            "a link has unknown hosts");
  }
  for (const Unobserved& gap : map.unobserved) {
    require(!gap.cut.side.empty() && all.includes(gap.cut.side), "a group has unknown hosts");
  }
  require(all.includes(map.relayed.sources() | map.relayed.destinations()),
          "a relayed path has unknown hosts");
  require(std::ranges::is_sorted(map.measured), "its measured paths are out of order");
  for (const Path path : map.measured) {
    require(all.contains(path.from) && all.contains(path.to), "a path has unknown hosts");
  }
}

Map with_hosts(const Map& map, const std::vector<std::string>& names) {
  Map result = map;
  result.hosts.clear();
  std::map<HostIndex, HostIndex> moved;
  for (const std::string& name : names) {
    const auto old = map.find(name);
    if (old) moved[*old] = static_cast<HostIndex>(result.hosts.size());
    result.hosts.push_back(old ? map.hosts[*old] : MapHost{.name = name});
  }
  const auto move = [&](HostSet& set) {
    const std::vector<HostIndex> old = std::exchange(set, {}).list();
    for (const HostIndex host : old) {
      if (const auto to = moved.find(host); to != moved.end()) set.insert(to->second);
    }
  };
  const auto move_paths = [&](PathSet& paths) {
    for (Block& block : paths.blocks) {
      move(block.from);
      move(block.to);
    }
    paths = paths.among(result.all());
  };
  move_paths(result.relayed);
  for (Link& link : result.links) move_paths(link.paths);
  std::erase_if(result.links, [](const Link& link) { return link.paths.blocks.empty(); });
  for (Unobserved& gap : result.unobserved) move(gap.cut.side);
  std::erase_if(result.unobserved, [](const Unobserved& gap) { return gap.cut.side.empty(); });

  result.measured.clear();
  for (const auto [from, to] : map.measured) {
    if (moved.contains(from) && moved.contains(to))
      result.measured.push_back({moved[from], moved[to]});
  }
  std::ranges::sort(result.measured);
  return result;
}

}  // namespace isobar::network

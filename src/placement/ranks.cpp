#include "placement/ranks.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "network/layout.h"

namespace isobar::placement {
namespace {

constexpr Bytes typical_message{64'000};
constexpr std::size_t seeds_per_site = 4;
constexpr Seconds unconnected{HUGE_VAL};

struct RankHost {
  const directory::Host* host = nullptr;
  std::uint32_t free = 0;
  double speed = 1;
  std::optional<HostIndex> mapped;
};

class Nearness {
 public:
  Nearness(const directory::Directory& grid, const network::Map* map) : grid_{grid}, map_{map} {
    if (map != nullptr) router_.emplace(*map);
  }

  /// How long a message takes, the slower way.
  Seconds operator()(const RankHost& a, const RankHost& b) const {
    if (a.host == b.host) return 0s;
    if (!router_ || !a.mapped || !b.mapped) {
      // A path that was never measured comes after those that were.
      const auto scope = static_cast<int>(grid_.distance(*a.host, *b.host));
      return (router_ ? 1s : 1ms) * std::pow(4.0, scope);
    }
    const network::Path there{*a.mapped, *b.mapped};
    const network::Path back{*b.mapped, *a.mapped};
    if (map_->relayed.contains(there) || map_->relayed.contains(back)) return unconnected;
    return map_->round_trip(there) / 2 +
           typical_message / std::min(router_->rate(there), router_->rate(back));
  }

 private:
  const directory::Directory& grid_;
  const network::Map* map_;
  std::optional<network::Router> router_;
};

/// Measurements that differ by less than about a third count as equal.
long grade_of(Seconds time) { return std::lround(3 * std::log(std::max(time.count(), 1e-6))); }

struct Team {
  std::vector<RankHost> members;
  std::uint64_t slots = 0;
  Seconds widest{};
  double slowest = 1;

  auto badness() const { return std::tuple{grade_of((widest + 100us) / slowest), members.size()}; }
};

/// Adds the host that widens it least, until it has the slots or nobody else can join.
Team team_around(std::size_t seed, const std::vector<RankHost>& hosts, const Nearness& nearness,
                 std::uint64_t ranks) {
  Team team;
  std::vector<Seconds> reach(hosts.size());
  const std::size_t none = hosts.size();
  for (std::size_t next = seed; next != none && team.slots < ranks;) {
    const RankHost& joiner = team.members.emplace_back(hosts[next]);
    team.slots += joiner.free;
    team.widest = std::max(team.widest, std::exchange(reach[next], unconnected));
    team.slowest = std::min(team.slowest, joiner.speed);
    const auto order = [&](std::size_t i) {
      return std::tuple{grade_of(reach[i] / std::min(team.slowest, hosts[i].speed)),
                        -static_cast<long>(hosts[i].free)};
    };
    next = none;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      if (reach[i] < unconnected) reach[i] = std::max(reach[i], nearness(joiner, hosts[i]));
      if (reach[i] < unconnected && (next == none || order(i) < order(next))) next = i;
    }
  }
  return team;
}

void number_sites(const network::Group& group, std::vector<std::size_t>& numbers,
                  std::size_t& next) {
  for (const network::Group& child : group.children) number_sites(child, numbers, next);
  if (!group.children.empty()) return;
  for (const HostIndex host : group.hosts.list()) numbers[host] = next;
  ++next;
}

void order_by_place(std::vector<RankHost>& hosts, const directory::Directory& grid,
                    const network::Map* map) {
  std::vector<std::size_t> sites(map != nullptr ? map->hosts.size() : 0);
  std::size_t site_count = 0;
  if (map != nullptr) number_sites(network::group_tree(*map), sites, site_count);
  std::ranges::sort(hosts, natural_less,
                    [](const RankHost& one) { return std::string_view{one.host->record->name}; });
  std::ranges::stable_sort(hosts, {}, [&](const RankHost& one) {
    return std::tuple{one.mapped ? sites[*one.mapped] : site_count, grid.site_of(*one.host),
                      one.host->record->cluster};
  });
}

}  // namespace

std::vector<RankBlock> place_ranks(const directory::Directory& grid, const network::Map* map,
                                   const std::vector<Estimate>& offers, std::uint32_t ranks) {
  std::vector<RankHost> hosts;
  for (const auto& [host, refusal, capacity, prediction] : offers) {
    if (refusal || capacity.taken >= capacity.slots) continue;
    hosts.push_back({host, capacity.slots - capacity.taken, std::min(1.0, capacity.speed),
                     map != nullptr ? map->find(host->record->name) : std::nullopt});
  }
  std::ranges::stable_sort(hosts, std::greater{}, &RankHost::free);

  const Nearness nearness{grid, map};
  const std::uint64_t wanted = ranks > 0 ? ranks : UINT64_MAX;
  const auto merit = [&](const Team& team) {
    return std::tuple{wanted - std::min(wanted, team.slots), team.badness()};
  };
  std::map<std::pair<std::string, std::string>, std::size_t> seeds;
  Team best;
  for (std::size_t seed = 0; seed < hosts.size(); ++seed) {
    const directory::Host& host = *hosts[seed].host;
    if (++seeds[{grid.site_of(host), host.record->cluster}] > seeds_per_site) continue;
    Team team = team_around(seed, hosts, nearness, wanted);
    if (merit(team) < merit(best)) best = std::move(team);
    if (best.members.size() == hosts.size() && ranks == 0) break;
  }
  if (best.slots < std::max(1U, ranks)) {
    throw Error{ErrorCode::busy,
                fmt::format("the hosts that can reach one another have {}, too few for {}",
                            counted(best.slots, "free slot"), counted(std::max(1U, ranks), "rank")),
                "ask for fewer, wait for other work to end, or give agents more --slots"};
  }
  if (ranks > 0) best.members.back().free -= static_cast<std::uint32_t>(best.slots - ranks);
  order_by_place(best.members, grid, map);
  std::vector<RankBlock> blocks;
  blocks.reserve(best.members.size());
  for (const RankHost& member : best.members) blocks.push_back({member.host, member.free});
  return blocks;
}

}  // namespace isobar::placement

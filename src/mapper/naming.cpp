#include "mapper/naming.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/host_list.h"
#include "mapper/load.h"
#include "network/layout.h"
#include "network/router.h"

namespace isobar::mapper {
namespace {

using network::Direction;
using network::Link;
using network::Map;

void name_sites(Map& map, std::span<const HostFacts> facts) {
  std::set<std::string> taken;
  std::size_t unnamed = 0;
  for (const HostSet& site : network::find_sites(map, map.all())) {
    std::set<std::string> declared;
    for (const HostIndex host : site.list()) declared.insert(facts[host].site);
    declared.erase("");
    // A declared site that the network splits in two keeps its name on both parts.
    const std::string stem = declared.size() == 1 ? declared.begin()->substr(0, 56) : "";
    std::string name = stem.empty() ? fmt::format("site{}", ++unnamed) : stem;
    for (int part = 2; !taken.insert(name).second; ++part) {
      name = stem.empty() ? fmt::format("site{}", ++unnamed) : fmt::format("{}-{}", stem, part);
    }
    for (const HostIndex host : site.list()) map.hosts[host].site = name;
  }
}

std::string name_of_cut(const Map& map, const Link& link, const network::Cut& cut) {
  const std::string side = network::describe(map, cut.side);
  if (cut.direction == Direction::both) return side + " half-duplex link";
  const bool out = cut.direction == Direction::out;
  if (link.is_processor) return fmt::format("{} CPU ({})", side, out ? "sending" : "receiving");
  if (cut.side.size() == 1) return side + (out ? " out" : " in");
  if (network::sites_of(map).size() == 2) {
    const std::string other = network::describe(map, map.all() - cut.side);
    return out ? side + " to " + other : other + " to " + side;
  }
  return side + (out ? " uplink" : " downlink");
}

std::string name_of_span(const Map& map, const network::Router& router, const Link& link) {
  const auto span = network::span_of(map, router, link);
  if (!span) return "link";
  const auto& [from, to] = *span;
  if (from.name == to.name) return from.name + " shared medium";
  return from.name +
         (link.paths.contains({to.hosts.front(), from.hosts.front()}) ? " with " : " to ") +
         to.name;
}

std::string describe_interface(const HostFacts& host) {
  if (host.interface_speed == Bandwidth{}) return host.interface;
  return fmt::format("{}, rated {}", host.interface, to_string(host.interface_speed));
}

}  // namespace

void name_parts(Map& map, std::span<const HostFacts> facts) {
  name_sites(map, facts);
  const network::Router router{map};
  const HostSet all = map.all();
  std::set<std::string> taken;
  for (Link& link : map.links) {
    const auto cut = link.paths.as_cut(all);
    link.name = cut ? name_of_cut(map, link, *cut) : name_of_span(map, router, link);
    if (!taken.insert(link.name).second) link.name += fmt::format(" #{}", link.id);
    if (cut && cut->side.size() == 1) {
      link.detail = link.is_processor ? "" : describe_interface(facts[cut->side.front()]);
    }
  }
}

void locate_links(Map& map, const HostSet& hosts, Testbed& testbed, Random& random) {
  constexpr std::size_t paths_per_link = 6;
  std::vector<Path> paths;
  std::vector<std::pair<Link*, std::size_t>> ends;
  for (Link& link : map.links) {
    if (!link.detail.empty() || network::is_private(link, hosts)) continue;
    const std::vector<Path> sample = sample_paths(link.paths, paths_per_link, random);
    paths.insert(paths.end(), sample.begin(), sample.end());
    if (!sample.empty()) ends.emplace_back(&link, paths.size());
  }
  if (paths.empty()) return;
  const std::vector<std::vector<std::string>> routes = testbed.routers(paths);
  std::size_t next = 0;
  for (const auto& [link, end] : ends) {
    std::vector<std::string> common = routes[next];
    for (; next < end; ++next) {
      std::erase_if(common, [&](const std::string& router) {
        return std::ranges::count(routes[next], router) == 0;
      });
    }
    if (!common.empty()) link->detail = fmt::format("via {}", fmt::join(common, " > "));
  }
}

}  // namespace isobar::mapper

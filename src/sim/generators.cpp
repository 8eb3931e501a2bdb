#include "sim/generators.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

namespace isobar::sim {
namespace {

constexpr Bandwidth usual_link_rate = megabits(10'000);
constexpr std::size_t branches_of_tree = 3;

std::vector<std::size_t> site_sizes(const PlatformChoice& choice, Random& random) {
  const std::size_t hosts = choice.hosts > 0 ? choice.hosts : choice.usual_hosts;
  std::vector<std::size_t> sizes;
  if (choice.source == "exponential") {
    for (std::size_t left = hosts; left > 0; left -= sizes.back()) {
      const double drawn = -std::log(1 - random.between(0, 1)) / choice.alpha;
      sizes.push_back(std::min(left, 1 + static_cast<std::size_t>(drawn)));
    }
    return sizes;
  }
  sizes.resize(std::min<std::size_t>(
      hosts, choice.sites > 0 ? choice.sites : std::lround(std::sqrt(hosts))));
  for (std::size_t host = 0; host < hosts; ++host) ++sizes[host % sizes.size()];
  return sizes;
}

/// Of the sites before it.
std::vector<std::size_t> neighbours_of(std::size_t site, std::size_t sites, std::string_view shape,
                                       Random& random) {
  if (shape == "tree") return {(site - 1) / branches_of_tree};
  // Joining a router chosen evenly makes the routers' degrees fall off exponentially too.
  if (shape == "exponential") return {random.below(site)};
  if (shape == "ring" && site == sites - 1 && site > 1) return {site - 1, 0};
  if (shape == "ring") return {site - 1};
  std::vector<std::size_t> all(site);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

Platform generate(const PlatformChoice& choice, Random& random) {
  const std::vector<std::size_t> sizes = site_sizes(choice, random);
  const Bandwidth link_rate = choice.link_rate > Bandwidth{} ? choice.link_rate : usual_link_rate;
  Topology topology;
  std::vector<std::vector<std::size_t>> children(sizes.size());
  topology.add_router();
  for (std::size_t site = 1; site < sizes.size(); ++site) {
    topology.add_router();
    const std::vector<std::size_t> earlier =
        neighbours_of(site, sizes.size(), choice.source, random);
    for (const std::size_t other : earlier)
      topology.connect(site, other, link_rate, link_rate, random.between(1, 5) * 1ms);
    children[earlier.front()].push_back(site);
  }
  std::vector<Machine> machines;
  std::vector<std::size_t> waiting{0};
  for (std::size_t number = 1; !waiting.empty(); ++number) {
    const std::size_t site = waiting.back();
    waiting.pop_back();
    waiting.insert(waiting.end(), children[site].begin(), children[site].end());
    for (std::size_t i = 0; i < sizes[site]; ++i) {
      const HostIndex host = topology.add_host(site, choice.host_rate, choice.host_rate);
      machines.push_back({fmt::format("n{}", host + 1), fmt::format("s{}", number)});
    }
  }
  return platform_of(std::move(topology), std::move(machines));
}

}  // namespace isobar::sim

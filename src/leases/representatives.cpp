#include "leases/representatives.h"

#include <algorithm>

#include "network/layout.h"
#include "network/router.h"

namespace isobar::leases {
namespace {

constexpr std::size_t most_strides = 64;
constexpr double nearly_full = 1.1;

/// Places in the clique.
using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

Pairs filling_each_link(const std::vector<std::string>& clique, const network::Map& map) {
  std::vector<std::optional<HostIndex>> places;
  for (const std::string& host : clique) places.push_back(map.find(host));
  std::vector<int> wanted;
  for (const network::Link& link : map.links)
    wanted.push_back(network::is_private(link, map.all()) ? 1 : 2);
  const network::Router router{map};
  const std::size_t size = clique.size();
  const std::size_t strides = std::min(size - 1, most_strides);
  Pairs chosen;
  // Each stride pairs every host with one other, which spreads the work evenly.
  for (std::size_t step = 0; step < strides; ++step) {
    for (std::size_t from = 0; from < size; ++from) {
      const std::size_t to = (from + 1 + step * (size - 1) / strides) % size;
      const auto source = places[from];
      const auto destination = places[to];
      if (!source || !destination) continue;
      const Bandwidth rate = router.rate({*source, *destination});
      bool is_needed = false;
      for (const network::LinkIndex link : router.route({*source, *destination})) {
        if (map.links[link].capacity <= rate * nearly_full && wanted[link]-- > 0) is_needed = true;
      }
      if (is_needed) chosen.emplace_back(from, to);
    }
  }
  return chosen;
}

}  // namespace

std::vector<NamedPath> representative_paths(std::vector<std::string> clique,
                                            const network::Map* map) {
  if (clique.size() < 2) return {};
  std::ranges::sort(clique);
  Pairs pairs = map != nullptr ? filling_each_link(clique, *map) : Pairs{};
  std::vector<bool> sends(clique.size());
  std::vector<bool> receives(clique.size());
  for (const auto& [from, to] : pairs) sends[from] = receives[to] = true;
  for (std::size_t from = 0; from < clique.size(); ++from) {
    const std::size_t to = (from + 1) % clique.size();
    if (!sends[from] || !receives[to]) pairs.emplace_back(from, to);
  }
  std::vector<NamedPath> paths;
  for (const auto& [from, to] : pairs) paths.push_back({clique[from], clique[to]});
  std::ranges::sort(paths);
  return paths;
}

}  // namespace isobar::leases

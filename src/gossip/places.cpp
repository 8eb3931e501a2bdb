#include "gossip/places.h"

#include <fmt/format.h>

#include "network/layout.h"

namespace isobar::gossip {
namespace {

void add_places(const network::Map& map, const network::Group& group, const std::string& way,
                Places& places) {
  // All of one width, so that no site's digits begin another's.
  const std::size_t width = fmt::formatted_size("{:o}", group.children.size());
  for (std::size_t child = 0; child < group.children.size(); ++child)
    add_places(map, group.children[child], fmt::format("{}{:0{}o}", way, child, width), places);
  if (!group.children.empty()) return;
  for (const std::string& name : map.names(group.hosts)) places[name] = way;
}

}  // namespace

Places places_on(const network::Map& map) {
  Places places;
  if (!map.hosts.empty()) add_places(map, network::group_tree(map), "0", places);
  return places;
}

}  // namespace isobar::gossip

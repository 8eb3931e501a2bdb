#include "formats/drawing.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "network/layout.h"

namespace isobar::formats {
namespace {

using network::Direction;

void add_group(const network::Map& map, const network::Group& group, std::size_t parent,
               Drawing& drawing, std::map<HostSet, std::size_t>& places) {
  const std::size_t place = drawing.nodes.size();
  const std::size_t depth = place == 0 ? 0 : drawing.nodes[parent].depth + 1;
  drawing.nodes.push_back({group.name, false, parent, depth});
  places[group.hosts] = place;
  for (const network::Group& child : group.children) add_group(map, child, place, drawing, places);
  if (!group.children.empty()) return;
  for (const HostIndex host : group.hosts.list()) {
    places[{host}] = drawing.nodes.size();
    drawing.nodes.push_back({map.hosts[host].name, true, place, depth + 1});
  }
}

void extend(std::string& label, Direction direction, const std::string& rate) {
  const std::string part =
      (direction == Direction::both ? "half-duplex "
                                    : (direction == Direction::out ? "out " : "in ")) +
      rate;
  label = label.empty() ? part
                        : (direction == Direction::out ? part + ", " + label : label + ", " + part);
}

}  // namespace

Drawing draw(const network::Map& map) {
  Drawing drawing;
  std::map<HostSet, std::size_t> places;
  add_group(map, network::group_tree(map), 0, drawing, places);
  const network::Router router{map};
  for (const network::Link& link : map.links) {
    const std::string rate = to_string(link.capacity) + (link.is_processor ? " (CPU)" : "");
    const auto cut = link.paths.as_cut(map.all());
    if (cut && places.contains(cut->side)) {
      Drawing::Node& node = drawing.nodes[places[cut->side]];
      extend(node.label, cut->direction, rate);
      node.links.emplace_back(link.id, cut->direction);
    } else if (const auto span = network::span_of(map, router, link)) {
      drawing.spans.push_back({places[span->first.hosts], places[span->second.hosts],
                               fmt::format("{}: {}", link.name, rate), link.id});
    }
  }
  for (const auto& [cut, at_least] : map.unobserved) {
    if (!places.contains(cut.side)) continue;
    Drawing::Node& node = drawing.nodes[places[cut.side]];
    extend(node.label, cut.direction, "over " + to_string(at_least));
    node.unobserved.emplace_back(at_least, cut.direction);
  }
  return drawing;
}

}  // namespace isobar::formats

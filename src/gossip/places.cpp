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

/// FNV-1a, which unlike std::hash is the same in every build.
std::uint32_t digest(std::string_view text) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 16777619;
  return hash;
}

}  // namespace

Places places_on(const network::Map& map) {
  Places places;
  if (!map.hosts.empty()) add_places(map, network::group_tree(map), "0", places);
  return places;
}

Member place_member(HostIndex index, const directory::HostRecord& record, const Places& places) {
  const auto mapped = places.find(record.name);
  Member member{.index = index,
                .record = &record,
                .place = mapped != places.end()
                             ? mapped->second
                             : fmt::format("1{:06o}", digest(record.site) % 01000000)};
  member.site_digits = member.place.size();
  for (const char byte : record.id.digest) member.place += static_cast<char>('0' + (byte & 7));
  return member;
}

}  // namespace isobar::gossip

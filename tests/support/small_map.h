#pragma once

#include "network/map.h"

namespace isobar::test {

/// Hosts a1, a2 (0, 1) and b1, b2 (2, 3) at 100 Mbit/s, with 40 from site a to b and 80 back.
inline network::Map small_map(Seconds between_sites = {}) {
  using network::Direction;
  network::Map map{.hosts = {{"a1", "a", 0}, {"a2", "a", 0}, {"b1", "b", 1}, {"b2", "b", 1}},
                   .anchor_round_trips = {{0s, between_sites}, {between_sites, 0s}},
                   .measured = {{0, 1}, {0, 2}}};
  const auto add = [&](const std::string& name, const network::Cut& cut, double rate) {
    map.links.push_back({.id = static_cast<std::uint32_t>(map.links.size() + 1),
                         .name = name,
                         .paths = network::PathSet::of(cut, map.all())});
    map.links.back().learn(megabits(rate));
  };
  add("a to b", {{0, 1}, Direction::out}, 40);
  add("b to a", {{0, 1}, Direction::in}, 80);
  for (HostIndex host = 0; host < 4; ++host) {
    add(map.hosts[host].name + " out", {{host}, Direction::out}, 100);
    add(map.hosts[host].name + " in", {{host}, Direction::in}, 100);
  }
  return map;
}

}  // namespace isobar::test

#pragma once

#include <string>
#include <vector>

#include "network/map.h"

namespace isobar::leases {

struct NamedPath {
  std::string from;
  std::string to;

  auto operator<=>(const NamedPath&) const = default;
};

/// The few paths that stand for all those within a clique: one that fills each host's own link and
/// two for each shared one, where any does, and at least one from and to every host. So their
/// number grows with the links, not with the pairs. All who have the same map choose the same.
std::vector<NamedPath> representative_paths(std::vector<std::string> clique,
                                            const network::Map* map);

}  // namespace isobar::leases

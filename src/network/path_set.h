#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/host_set.h"

namespace isobar::network {

/// One direction between two hosts.
struct Path {
  HostIndex from = 0;
  HostIndex to = 0;

  Path reversed() const { return {to, from}; }
  auto operator<=>(const Path&) const = default;
};

/// Every path from one set of hosts to another.
struct Block {
  HostSet from;
  HostSet to;

  bool operator==(const Block&) const = default;
};

enum class Direction : std::uint8_t { out, in, both };

/// The paths that leave or enter a group of hosts. Every link of a tree is a cut.
struct Cut {
  HostSet side;
  Direction direction = Direction::out;
};

/// Any set of paths, as a union of blocks.
struct PathSet {
  std::vector<Block> blocks;

  static PathSet of(const Cut& cut, const HostSet& all);

  bool contains(Path path) const;
  HostSet sources() const;
  HostSet destinations() const;
  HostSet destinations_from(HostIndex source) const;
  bool same_paths(const PathSet& other) const;
  /// Cuts the parts until no block tells two hosts of one part apart.
  void split(std::vector<HostSet>& parts) const;
  /// Without the paths that touch other hosts.
  PathSet among(const HostSet& hosts) const;
  /// The cut with these paths, seen from its smaller side, if there is one.
  std::optional<Cut> as_cut(const HostSet& all) const;
};

}  // namespace isobar::network

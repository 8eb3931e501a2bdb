#pragma once

#include <string>
#include <vector>

#include "network/map.h"

namespace isobar::formats {

/// The map as a picture, before any format: a tree of hosts, sites and groups, plus the links that
/// do not fit a tree.
struct Drawing {
  struct Node {
    std::string name;
    bool is_host = false;
    std::size_t parent = 0;  ///< Comes earlier in `nodes`. The root is its own.
    std::size_t depth = 0;
    std::string label;  ///< Of the edge to the parent.
    /// The ids of the links on that edge, and the way that each leads from this node.
    std::vector<std::pair<std::uint32_t, network::Direction>> links;
    std::vector<std::pair<Bandwidth, network::Direction>> unobserved;
  };
  struct Span {
    std::size_t from = 0;
    std::size_t to = 0;
    std::string label;
    std::uint32_t link = 0;
  };
  std::vector<Node> nodes;  ///< Depth first.
  std::vector<Span> spans;
};

Drawing draw(const network::Map& map);

}  // namespace isobar::formats

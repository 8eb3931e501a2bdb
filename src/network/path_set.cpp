#include "network/path_set.h"

#include <algorithm>

namespace isobar::network {

PathSet PathSet::of(const Cut& cut, const HostSet& all) {
  PathSet paths;
  if (cut.direction != Direction::in) paths.blocks.push_back({cut.side, all - cut.side});
  if (cut.direction != Direction::out) paths.blocks.push_back({all - cut.side, cut.side});
  return paths;
}

bool PathSet::contains(Path path) const {
  return std::ranges::any_of(blocks, [&](const Block& block) {
    return block.from.contains(path.from) && block.to.contains(path.to);
  });
}

HostSet PathSet::sources() const {
  HostSet hosts;
  for (const Block& block : blocks) hosts = hosts | block.from;
  return hosts;
}

HostSet PathSet::destinations() const {
  HostSet hosts;
  for (const Block& block : blocks) hosts = hosts | block.to;
  return hosts;
}

HostSet PathSet::destinations_from(HostIndex source) const {
  HostSet hosts;
  for (const Block& block : blocks) {
    if (block.from.contains(source)) hosts = hosts | block.to;
  }
  hosts.erase(source);
  return hosts;
}

bool PathSet::same_paths(const PathSet& other) const {
  if (blocks.size() == 1 && other.blocks.size() == 1) return blocks == other.blocks;
  return std::ranges::all_of((sources() | other.sources()).list(), [&](HostIndex source) {
    return destinations_from(source) == other.destinations_from(source);
  });
}

void PathSet::split(std::vector<HostSet>& parts) const {
  for (const Block& block : blocks) {
    split_parts(parts, block.from);
    split_parts(parts, block.to);
  }
}

PathSet PathSet::among(const HostSet& hosts) const {
  PathSet kept;
  for (const Block& block : blocks) {
    Block part{block.from & hosts, block.to & hosts};
    if (!part.from.empty() && !part.to.empty() && (part.from | part.to).size() > 1) {
      kept.blocks.push_back(std::move(part));
    }
  }
  return kept;
}

std::optional<Cut> PathSet::as_cut(const HostSet& all) const {
  if (blocks.empty() || blocks.size() > 2) return std::nullopt;
  const auto& [from, to] = blocks.front();
  if (all - from != to) return std::nullopt;
  const bool from_is_smaller = from.size() <= to.size();
  const HostSet& side = from_is_smaller ? from : to;
  if (blocks.size() == 1) return Cut{side, from_is_smaller ? Direction::out : Direction::in};
  if (blocks.back() == Block{to, from}) return Cut{side, Direction::both};
  return std::nullopt;
}

}  // namespace isobar::network

#include "mapper/load.h"

#include <algorithm>
#include <set>

namespace isobar::mapper {
namespace {
constexpr double crumbs = 0.1;   // Less of a link than this is not worth a flow.
constexpr double as_good = 1.1;  // Room within this ratio is equal, and variety decides.
}  // namespace

Load Load::ignoring(std::optional<network::LinkIndex> link) const {
  Load load = *this;
  load.ignored_ = link;
  return load;
}

Bandwidth Load::room_for(Path path) const {
  Bandwidth room = Bandwidth::unlimited();
  for (const network::LinkIndex link : chart_->router().route(path)) {
    if (link == ignored_) continue;
    const Bandwidth capacity = chart_->map().links[link].capacity;
    const auto used = used_.find(link);
    const Bandwidth left = used == used_.end() ? capacity : capacity - used->second;
    room = std::min(room, left < capacity * crumbs ? Bandwidth{} : left);
  }
  return room;
}

void Load::add(Path path, Bandwidth rate) {
  rate = std::min(rate, room_for(path));
  for (const network::LinkIndex link : chart_->router().route(path)) used_[link] += rate;
  paths_.push_back(path);
  total_ += rate;
}

std::size_t Load::times_used(Path path) const {
  std::size_t times = 0;
  for (const Path other : paths_) {
    times += static_cast<std::size_t>(other.from == path.from) +
             static_cast<std::size_t>(other.to == path.to);
  }
  return times;
}

bool Load::add_widest(const std::vector<Path>& candidates) {
  std::optional<Path> best;
  Bandwidth best_room;
  for (const Path path : candidates) {
    const Bandwidth room = room_for(path);
    if (room == Bandwidth{} || room * as_good < best_room) continue;
    if (std::ranges::find(paths_, path) != paths_.end()) continue;
    if (!best || room > best_room * as_good || times_used(path) < times_used(*best)) {
      best = path;
      best_room = room;
    }
  }
  if (best) add(*best);
  return best.has_value();
}

void Load::fill(const std::vector<Path>& candidates, std::size_t most_flows, Bandwidth goal) {
  while (paths_.size() < most_flows && total_ < goal && add_widest(candidates)) {
  }
}

std::vector<Path> sample_paths(const network::PathSet& paths, std::size_t count, Random& random) {
  std::vector<Path> sample;
  std::set<Path> seen;
  const std::size_t quota =
      (count + paths.blocks.size() - 1) / std::max<std::size_t>(1, paths.blocks.size());
  for (const network::Block& block : paths.blocks) {
    const std::vector<HostIndex> from = random.sample(block.from.list(), quota + 1);
    const std::vector<HostIndex> to = random.sample(block.to.list(), quota + 1);
    const std::size_t longer = std::max(from.size(), to.size());
    const std::size_t goal = sample.size() + quota;
    // Each lap pairs the hosts off, one place further round than the lap before.
    for (std::size_t i = 0; i < from.size() * to.size() && sample.size() < goal; ++i) {
      const std::size_t place = i % longer;
      const std::size_t shifted = place + i / longer;
      const Path path = from.size() == longer ? Path{from[place], to[shifted % to.size()]}
                                              : Path{from[shifted % from.size()], to[place]};
      if (path.from != path.to && seen.insert(path).second) sample.push_back(path);
    }
  }
  return random.sample(std::move(sample), count);
}

}  // namespace isobar::mapper

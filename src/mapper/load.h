#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/random.h"
#include "mapper/chart.h"

namespace isobar::mapper {

/// Picks flows that carry as much as the chart allows, with few hosts in common.
class Load {
 public:
  explicit Load(const Chart& chart, std::optional<network::LinkIndex> ignored = {})
      : chart_{&chart}, ignored_{ignored} {}

  /// The same load, to go on as if that link were not there.
  Load ignoring(std::optional<network::LinkIndex> link) const;
  bool uses(network::LinkIndex link) const { return used_.contains(link); }

  /// What one more flow on this path could get.
  Bandwidth room_for(Path path) const;
  /// Adds a flow, which takes all the room there is unless `rate` is less.
  void add(Path path, Bandwidth rate = Bandwidth::unlimited());
  /// Adds the candidate with the most room, unless all are as good as blocked.
  bool add_widest(const std::vector<Path>& candidates);
  /// Adds candidates until there are `most_flows` or the total reaches `goal`.
  void fill(const std::vector<Path>& candidates, std::size_t most_flows,
            Bandwidth goal = Bandwidth::unlimited());

  const std::vector<Path>& paths() const { return paths_; }
  /// Unlimited once a flow crosses no known link.
  Bandwidth total() const { return total_; }

 private:
  std::size_t times_used(Path path) const;

  const Chart* chart_;
  std::optional<network::LinkIndex> ignored_;
  std::map<network::LinkIndex, Bandwidth> used_;
  std::vector<Path> paths_;
  Bandwidth total_;
};

/// Up to `count` different paths of the set, which use its blocks and hosts evenly.
std::vector<Path> sample_paths(const network::PathSet& paths, std::size_t count, Random& random);

}  // namespace isobar::mapper

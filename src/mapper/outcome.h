#pragma once

#include <map>
#include <optional>
#include <vector>

#include "mapper/testbed.h"

namespace isobar::mapper {

/// What the mapper asks to have run; the experimenter works out for how long.
struct Trial {
  std::vector<Flow> flows;
  std::vector<Path> listeners;
  bool is_rough = false;  ///< It is enough to know whether a queue forms; rates need not settle.
  unsigned streams = 0;   ///< For each flow. Zero for as many as it takes to fill a link.
};

/// A trial and what came of it.
struct Outcome {
  std::vector<Flow> flows;
  std::vector<Bandwidth> rates;
  std::map<Path, Seconds> rises;
  Bandwidth listener_load;
  std::optional<HostIndex> busy_host;
  bool is_steady = true;
  bool wants_streams = false;

  std::vector<Path> paths() const;
  /// Whether the flow fell clearly short of its pace, as a flow with no pace always does.
  bool fell_short(std::size_t flow) const;
  /// The queue that the flows ran into, if it was long enough to tell paths apart by.
  std::optional<Seconds> queue() const;
  /// Whether the path waited in a queue that long; none if it is unclear or did not listen.
  std::optional<bool> waited(Path path, Seconds queue) const;
  /// All that was sent over these paths, listeners included.
  Bandwidth load_on(const network::PathSet& link) const;
};

std::vector<Flow> unpaced(const std::vector<Path>& paths);

}  // namespace isobar::mapper

#pragma once

#include "sim/sweep.h"

namespace isobar::sim {

struct StudyOptions {
  std::uint32_t seed = 1;
  std::uint32_t seeds = 1;
  /// If set, each point's refresh is searched for: the longest that gives this GIR.
  std::optional<double> wanted_rate;
};

/// Runs each point with each seed. Returns what `sim gossip --json` prints.
Json study_gossip(const Sweep& sweep, const StudyOptions& options);

/// The points of a study that differ only in the setting along the axis.
struct Series {
  std::string label;
  std::vector<const Json*> points;
};

/// The last of the varied settings that is a number, or nothing.
std::string axis_of(const Json& study);
std::vector<Series> series_of(const Json& study);

}  // namespace isobar::sim

#pragma once

#include <span>

#include "directory/host.h"
#include "network/map.h"
#include "tuning/patient.h"

namespace isobar::tuning {

struct Problem {
  double severity = 0;  ///< Roughly the share of a path's or a host's worth that it costs.
  std::string kind;     ///< A Limit, or `down`, `outlier`, `pcie`, `memory` or `errors`.
  std::string subject;
  std::string summary;
  std::string next_step;
};

/// All that is known of a grid without probing it.
struct Knowledge {
  std::span<const directory::Host> hosts;
  const network::Map* map = nullptr;
  std::vector<HostFacts> facts;
  std::vector<Finding> findings;
  std::vector<Measurement> measurements;  ///< Newest first.
  WallTime now;
};

/// The worst first.
std::vector<Problem> rank_problems(const Knowledge& known);

}  // namespace isobar::tuning

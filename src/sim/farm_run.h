#pragma once

#include <array>

#include "sim/simgrid_testbed.h"

namespace isobar::sim {

/// The first is the agent's scheduler.
inline constexpr auto placement_names =
    std::to_array<std::string_view>({"isobar", "load-only", "round-robin", "random"});

/// Tasks that are all submitted at once, on the first host of the map. Each has an input there.
struct Farm {
  std::vector<double> flops;  ///< By task.
  Bytes input;
};

struct FarmResult {
  Seconds duration{};
  Bytes moved;
  std::vector<std::size_t> tasks_by_host;  ///< Of the map.
};

/// Throws Error if a host or a link fails meanwhile.
FarmResult run_farm(World& world, const SimulatedSurvey& survey, const Farm& farm,
                    std::string_view placement, Random& random);

}  // namespace isobar::sim

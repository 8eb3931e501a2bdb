#pragma once

#include <limits>

#include "mapper/testbed.h"

namespace isobar::mapper {

struct ProbePlan {
  std::vector<Path> paths;  ///< They are loaded together.
  Seconds round_trip{};     ///< The longest.
  unsigned streams = 1;
  Seconds length{};  ///< Zero to stop once the rate is steady.
  Bytes allowance{std::numeric_limits<std::int64_t>::max()};
};

/// What TCP gets on the paths. It sends for longer than a survey does, to be surer. Each flow's
/// `sent` counts all attempts.
Observation probe(Testbed& testbed, const ProbePlan& plan);

}  // namespace isobar::mapper

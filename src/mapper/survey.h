#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/random.h"
#include "mapper/budget.h"
#include "mapper/naming.h"

namespace isobar::mapper {

struct SurveyProgress {
  std::size_t experiments = 0;
  std::size_t links = 0;
  Bytes sent;
};

struct SurveyPlan {
  std::vector<HostFacts> hosts;  ///< A host's index is its place here.
  std::optional<network::Map> earlier;
  /// Keep the earlier map: place the hosts that it lacks or, if there are none, check its links.
  bool is_update = false;
  /// In an update, check only the links of this path.
  std::optional<Path> doubted;
  bool listens = true;  ///< False maps by the sum of rates alone.
  std::vector<Allowance> allowances;
  Seed seed;
  WallTime now;
  std::function<void(const SurveyProgress&)> on_progress;
};

struct LostHost {
  std::string name;
  std::string reason;
};

struct SurveyResult {
  network::Map map;  ///< Of the hosts that were not lost.
  SurveyProgress totals;
  std::vector<LostHost> lost;
  std::optional<Allowance> exhausted;  ///< If set, the survey stopped before the map was complete.
};

/// Maps the network by experiment. docs/mapping.md describes the method.
SurveyResult survey(Testbed& testbed, const SurveyPlan& plan);

}  // namespace isobar::mapper

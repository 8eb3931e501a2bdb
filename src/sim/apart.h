#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/units.h"
#include "formats/json.h"

namespace isobar::sim {

using formats::Json;

/// Says how far a run has got.
using Report = std::function<void(const std::string&)>;

struct Run {
  std::string platform;  ///< What to blame if SimGrid ends the process.
  std::function<Json(const Report&)> work;
};

/// Gives each run a process, on as many cores as there are and as memory allows, and shows their
/// progress. Returns the results in order, or throws the first Error.
std::vector<Json> run_apart(const std::vector<Run>& runs, Bytes memory_each = {});

}  // namespace isobar::sim

#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/units.h"

namespace isobar::directory {

/// What a host senses of itself.
struct Status {
  std::uint32_t cpus = 0;
  double cpu_available = 0;  ///< The forecast share of one core that a new process gets.
  double idle_cpus = 0;
  Bytes memory_total;
  Bytes memory_free;
  Bytes disk_free;
  Bandwidth sending;  ///< Lasting traffic that is not a probe.
  Bandwidth receiving;
  std::uint32_t running = 0;  ///< Commands that the agent has started and that have not ended.
};

/// Whether the change is worth sending to every host before the next periodic refresh.
bool differs_enough(const Status& a, const Status& b);

/// The readings under the names that `--json` and selectors use.
std::vector<std::pair<std::string, double>> describe(const Status& status);

}  // namespace isobar::directory

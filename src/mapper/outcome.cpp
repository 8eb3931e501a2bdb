#include "mapper/outcome.h"

#include <algorithm>

namespace isobar::mapper {
namespace {

constexpr double shortfall = 0.93;         // Lower: fewer false alarms, more near misses.
constexpr Seconds shortest_queue = 400us;  // Idle paths vary by a tenth of this.
constexpr double surely_waited = 0.5;      // Of the queue.
constexpr double surely_did_not_wait = 0.25;

}  // namespace

std::vector<Path> Outcome::paths() const {
  std::vector<Path> paths;
  paths.reserve(flows.size());
  for (const Flow& flow : flows) paths.push_back(flow.path);
  return paths;
}

bool Outcome::fell_short(std::size_t flow) const {
  return rates[flow] < flows[flow].pace * shortfall;
}

std::optional<Seconds> Outcome::queue() const {
  Seconds longest{};
  for (std::size_t i = 0; i < flows.size(); ++i) {
    const auto rise = rises.find(flows[i].path);
    if (rise != rises.end() && fell_short(i)) longest = std::max(longest, rise->second);
  }
  if (longest < shortest_queue) return std::nullopt;
  return longest;
}

std::optional<bool> Outcome::waited(Path path, Seconds queue) const {
  const auto rise = rises.find(path);
  if (rise == rises.end()) return std::nullopt;
  if (rise->second >= queue * surely_waited) return true;
  if (rise->second <= queue * surely_did_not_wait) return false;
  return std::nullopt;
}

Bandwidth Outcome::load_on(const network::PathSet& link) const {
  Bandwidth load;
  for (std::size_t i = 0; i < flows.size(); ++i) {
    if (link.contains(flows[i].path)) load += rates[i];
  }
  for (const auto& [path, rise] : rises) {
    if (link.contains(path)) load += listener_load;
  }
  return load;
}

std::vector<Flow> unpaced(const std::vector<Path>& paths) {
  std::vector<Flow> flows;
  flows.reserve(paths.size());
  for (const Path path : paths) flows.push_back({path});
  return flows;
}

}  // namespace isobar::mapper

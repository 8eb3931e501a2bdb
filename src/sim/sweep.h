#pragma once

#include <map>
#include <span>

#include "sim/apart.h"
#include "sim/gossip_run.h"

// The settings of `sim gossip`, any of which may be given several values.
namespace isobar::sim {

struct GossipPoint {
  PlatformChoice platform;
  GossipScenario scenario;
};

struct Knob {
  const char* option;
  const char* key;  ///< In describe().
  const char* help;
  void (*set)(GossipPoint&, std::string_view);
};

/// In the order in which they are applied.
std::span<const Knob> knobs();

struct Sweep {
  std::vector<GossipPoint> points;
  std::vector<std::string> varied;  ///< The keys that were given several values.
};

/// Every combination of the values, which are by option. Throws Error on one that makes no sense.
Sweep plan_sweep(const std::map<std::string, std::string>& lists);

Json describe(const GossipPoint& point);

}  // namespace isobar::sim

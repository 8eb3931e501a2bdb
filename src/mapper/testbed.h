#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"
#include "network/path_set.h"

namespace isobar::mapper {

using network::Path;

struct Flow {
  Path path;
  Bandwidth pace = Bandwidth::unlimited();
  Bytes allowance;  ///< It stops early sooner than send more.
};

/// TCP flows that run together, while other paths listen for a rise in one-way delay.
struct Experiment {
  std::vector<Flow> flows;
  std::vector<Path> listeners;
  Seconds shortest{};
  Seconds longest{};  ///< A lone sender goes on until its rate is steady, or this long.
  Seconds window{};   ///< Rates are taken over this much of the end.
  unsigned streams = 1;
};

struct FlowResult {
  Bandwidth rate;
  Bytes sent;
  bool was_cut_short = false;  ///< It reached its allowance.
};

struct Observation {
  std::vector<FlowResult> flows;
  std::vector<std::optional<Seconds>> rises;  ///< One per listener; none where it had no answer.
  Bandwidth listener_load;                    ///< What each listener took from its path.
  Seconds duration{};
  bool is_steady = true;
  bool wants_streams = false;          ///< A window or a timid sender held the flows back.
  std::optional<HostIndex> busy_host;  ///< A host whose processor was the limit.
};

/// Thrown by a testbed when a host can take no further part.
struct HostLost {
  HostIndex host;
  std::string reason;
};

/// Where experiments happen: real agents, a simulator or a test's model. Calls return when done.
class Testbed {
 public:
  virtual ~Testbed() = default;

  /// Runs the experiments at the same time.
  virtual std::vector<Observation> run(std::span<const Experiment> experiments) = 0;
  /// None for a path that does not connect.
  virtual std::vector<std::optional<Seconds>> round_trips(std::span<const Path> paths) = 0;
  /// The addresses of the routers on each path, as far as they answer.
  virtual std::vector<std::vector<std::string>> routers(std::span<const Path> paths) = 0;
};

}  // namespace isobar::mapper

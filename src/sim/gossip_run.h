#pragma once

#include <functional>
#include <optional>

#include "gossip/policy.h"
#include "sim/platform.h"

namespace isobar::sim {

struct GossipScenario {
  gossip::Settings settings;
  Seconds duration = 1000s;
  Seconds warm_up = 100s;  ///< Left out of the means.
  Bytes header{64};        ///< Of every message, heartbeats too.
  Bytes resource{64};      ///< For each host that a message tells of.
  double failing = 0;      ///< The part of the hosts that fail.
  bool fails_busiest = false;
  Seconds fail_at{};
  std::optional<Seconds> downtime;  ///< None if they stay down.
};

/// How well the running hosts know each other at one time.
struct Knowledge {
  Seconds time{};
  double mean = 0;       ///< GIR.
  double deviation = 0;  ///< GIV.
  double least = 1;      ///< Of the LIRs.
  double most = 0;
  std::size_t running = 0;
};

struct HostTally {
  double rate_sum = 0;  ///< Of its LIRs after the warm-up.
  std::size_t rates = 0;
  Bytes sent;
  Bytes received;
};

struct GossipResult {
  std::string root;
  std::vector<Knowledge> curve;
  std::vector<HostTally> hosts;
  std::uint64_t messages = 0;
  std::uint64_t undelivered = 0;  ///< For want of a route or of bandwidth.
};

/// Every host starts with the others' names and places, and with their records expired. Throws
/// Error if the scenario makes no sense.
GossipResult run_gossip(const Platform& platform, const GossipScenario& scenario, Seed seed,
                        const std::function<void(Seconds)>& on_progress = {});

/// The mean of one figure of the curve, from `from` until `until`. None if no point is there.
std::optional<double> mean_of(const std::vector<Knowledge>& curve, double Knowledge::* figure,
                              Seconds from, Seconds until = Seconds::max());

}  // namespace isobar::sim

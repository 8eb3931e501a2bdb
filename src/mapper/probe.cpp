#include "mapper/probe.h"

#include <algorithm>

#include "mapper/experimenter.h"

namespace isobar::mapper {

Observation probe(Testbed& testbed, const ProbePlan& plan) {
  Experiment experiment = timed_for(plan.round_trip, megabits(50), plan.streams);
  experiment.window = std::max<Seconds>(2 * experiment.window, 200ms);
  experiment.shortest = std::max(experiment.shortest, 1.5 * experiment.window);
  experiment.longest = std::max<Seconds>(experiment.longest, 2s);
  for (const Path path : plan.paths)
    experiment.flows.push_back({.path = path, .allowance = plan.allowance});
  // A sum settles in a moment, but the shares of it take seconds.
  const bool has_shares = plan.paths.size() * plan.streams > 1;
  const bool is_timed = has_shares || plan.length > 0s;
  if (is_timed) {
    experiment.shortest = experiment.longest = plan.length > 0s ? plan.length : experiment.longest;
    experiment.window = 0.7 * experiment.shortest;
  }

  Observation first = testbed.run({&experiment, 1}).front();
  first.wants_streams = false;
  const FlowResult& tried = first.flows.front();
  if (is_timed || first.busy_host || tried.was_cut_short ||
      3 * tried.sent.count > plan.allowance.count || !improve(experiment, first, plan.round_trip))
    return first;
  // A rate that will not settle is best told by its mean over a long time.
  experiment.shortest = experiment.longest;
  experiment.window = std::max(experiment.window, 0.7 * experiment.shortest);
  experiment.flows.front().allowance.count -= tried.sent.count;
  Observation second = testbed.run({&experiment, 1}).front();
  second.flows.front().sent += tried.sent;
  return second;
}

}  // namespace isobar::mapper

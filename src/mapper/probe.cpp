#include "mapper/probe.h"

#include <algorithm>

#include "mapper/budget.h"
#include "mapper/experimenter.h"

namespace isobar::mapper {

PathGoodput probe(Testbed& testbed, Path path, Seconds round_trip) {
  Experiment experiment = timed_for(round_trip, megabits(50));
  experiment.window = std::max<Seconds>(2 * experiment.window, 200ms);
  experiment.shortest = std::max(experiment.shortest, 1.5 * experiment.window);
  experiment.longest = std::max<Seconds>(experiment.longest, 2s);
  experiment.flows = {{path}};
  Budget{std::vector<Allowance>{}}.allot({&experiment, 1});

  PathGoodput goodput;
  for (int attempt = 0; attempt < 2; ++attempt) {
    Observation observation = testbed.run({&experiment, 1}).front();
    goodput.rate = observation.flows.front().rate;
    goodput.sent += observation.flows.front().sent;
    goodput.busy_host = observation.busy_host;
    observation.wants_streams = false;
    if (observation.busy_host || !improve(experiment, observation, round_trip)) break;
    // A rate that will not settle is best told by its mean over a long time.
    experiment.shortest = experiment.longest;
    experiment.window = std::max(experiment.window, 0.7 * experiment.shortest);
  }
  return goodput;
}

}  // namespace isobar::mapper

#include "mapper/experimenter.h"

#include <algorithm>

#include "network/cost.h"

namespace isobar::mapper {
namespace {

constexpr Bandwidth guessed_rate = megabits(50);
constexpr Bandwidth fast = megabits(2000);  // Beyond this, a few milliseconds hold enough packets.
constexpr Bytes enough_to_count{120'000};
constexpr Seconds long_path = 5ms;
constexpr unsigned long_path_streams = 4;
constexpr unsigned most_streams = 16;
constexpr int most_repeats = 3;

Bandwidth total_rate(const Observation& observation) {
  Bandwidth total;
  for (const FlowResult& flow : observation.flows) total += flow.rate;
  return total;
}

Seconds longest_round_trip(const network::Map& map, const std::vector<Flow>& flows) {
  Seconds longest{};
  for (const Flow& flow : flows) longest = std::max(longest, map.round_trip(flow.path));
  return longest;
}

Outcome outcome_of(const Experiment& experiment, const Observation& observation) {
  Outcome outcome{.flows = experiment.flows,
                  .listener_load = observation.listener_load,
                  .busy_host = observation.busy_host,
                  .is_steady = observation.is_steady,
                  .wants_streams = observation.wants_streams};
  for (const FlowResult& flow : observation.flows) outcome.rates.push_back(flow.rate);
  for (std::size_t i = 0; i < experiment.listeners.size(); ++i) {
    if (const auto rise = observation.rises[i]) outcome.rises[experiment.listeners[i]] = *rise;
  }
  return outcome;
}

bool all_kept_pace(const Outcome& outcome) {
  for (std::size_t i = 0; i < outcome.flows.size(); ++i) {
    if (outcome.fell_short(i)) return false;
  }
  return true;
}

}  // namespace

Experiment timed_for(Seconds round_trip, Bandwidth rate, unsigned streams) {
  const double haste = rate > fast ? 0.5 : 1;
  const Seconds ramp = std::max<Seconds>(
      haste * 25ms,
      1.25 * network::slow_start_time(rate * (1.0 / streams), round_trip) + 2 * round_trip);
  const Seconds window = std::clamp<Seconds>(enough_to_count / rate, haste * 55ms, 2s);
  Experiment experiment{.window = std::max(window, 3 * round_trip), .streams = streams};
  experiment.shortest = ramp + experiment.window;
  experiment.longest = std::min<Seconds>(4 * experiment.shortest + 10 * round_trip, 30s);
  experiment.shortest = std::min(experiment.shortest, experiment.longest);
  return experiment;
}

bool improve(Experiment& experiment, const Observation& observation, Seconds round_trip) {
  // One stall makes a rate look tiny, so the window grows by steps.
  const Bandwidth slowest_believed = enough_to_count / (4 * experiment.window);
  const Experiment fitted = timed_for(
      round_trip, std::max(total_rate(observation), slowest_believed), experiment.streams);
  const bool more_streams = observation.wants_streams && experiment.streams < most_streams;
  const bool too_few_packets = fitted.window > 1.5 * experiment.window;
  if (observation.is_steady && !more_streams && !too_few_packets) return false;

  if (more_streams) experiment.streams = std::min(4 * experiment.streams, most_streams);
  const double stretch = observation.is_steady || more_streams ? 1 : 1.6;
  experiment.window = std::min<Seconds>(std::max(fitted.window, stretch * experiment.window), 10s);
  experiment.shortest =
      std::min<Seconds>(std::max(fitted.shortest, stretch * experiment.shortest), 30s);
  experiment.longest = std::max({fitted.longest, experiment.longest, experiment.shortest});
  return true;
}

Experimenter::Experimenter(Testbed& testbed, Chart& chart, std::vector<Allowance> allowances,
                           bool listens)
    : testbed_{testbed}, chart_{chart}, budget_{std::move(allowances)}, listens_{listens} {}

bool Experimenter::is_weary() const {
  constexpr std::size_t for_any_grid = 30'000;
  constexpr std::size_t per_path = 25;
  const std::size_t hosts = chart_.hosts().size();
  return count_ > for_any_grid + per_path * hosts * hosts;
}

Experiment Experimenter::plan(Trial trial) const {
  Bandwidth total;
  for (const Flow& flow : trial.flows) total += flow.pace.is_limited() ? flow.pace : guessed_rate;
  const Seconds round_trip = longest_round_trip(chart_.map(), trial.flows);
  // On a long path a lone stream leaves no queue to hear, and is slow to recover from a loss.
  const std::size_t flows = trial.flows.size();
  const unsigned enough = round_trip > long_path ? (long_path_streams + flows - 1) / flows : 1;
  const unsigned streams = trial.streams > 0 ? trial.streams : enough;
  Experiment experiment = timed_for(round_trip, total * (1 / static_cast<double>(flows)), streams);
  if (hears()) {
    experiment.listeners = std::move(trial.listeners);
    std::ranges::sort(experiment.listeners);
    experiment.listeners.erase(std::ranges::unique(experiment.listeners).begin(),
                               experiment.listeners.end());
  }
  experiment.flows = std::move(trial.flows);
  return experiment;
}

std::vector<Observation> Experimenter::observe(std::span<Experiment> experiments) {
  budget_.allot(experiments);
  std::vector<Observation> observations = testbed_.run(experiments);
  count_ += experiments.size();
  budget_.charge(experiments, observations);
  if (on_round) on_round();
  return observations;
}

Outcome Experimenter::settle(Experiment experiment, Observation observation, bool is_rough,
                             bool had_company) {
  const Seconds round_trip = longest_round_trip(chart_.map(), experiment.flows);
  if (observation.busy_host && had_company) {
    // Hosts may share a processor, as virtual machines do.
    together_ = std::max<std::size_t>(1, together_ / 8);
    observation = observe({&experiment, 1}).front();
  }
  Outcome outcome = outcome_of(experiment, observation);
  // Where queues have been heard before, silence on a long path more likely means too few streams.
  if (heard_ > 0 && round_trip > long_path && !experiment.listeners.empty() && !outcome.queue()) {
    observation.wants_streams = true;
  }
  const auto is_firm = [&] {
    return all_kept_pace(outcome) || observation.busy_host || (is_rough && outcome.queue());
  };
  for (int repeat = 0; repeat < (is_rough ? 1 : most_repeats) && !is_firm() &&
                       improve(experiment, observation, round_trip);
       ++repeat) {
    observation = observe({&experiment, 1}).front();
    outcome = outcome_of(experiment, observation);
  }
  if (!outcome.busy_host && !outcome.queue())
    outcome.busy_host = chart_.strained_processor(outcome);
  if (all_kept_pace(outcome)) outcome.busy_host.reset();
  if (!experiment.listeners.empty() && !outcome.busy_host && !all_kept_pace(outcome)) {
    ++(outcome.queue() ? heard_ : silent_);
  }
  chart_.take_note(outcome);
  return outcome;
}

std::vector<Outcome> Experimenter::run_together(const std::vector<Trial>& trials) {
  std::vector<Outcome> outcomes;
  while (outcomes.size() < trials.size()) {
    std::vector<Experiment> round;
    for (std::size_t i = outcomes.size(); i < trials.size() && round.size() < together_; ++i) {
      round.push_back(plan(trials[i]));
    }
    std::vector<Observation> observations = observe(round);
    for (std::size_t i = 0; i < round.size(); ++i) {
      outcomes.push_back(settle(std::move(round[i]), std::move(observations[i]),
                                trials[outcomes.size()].is_rough, round.size() > 1));
    }
  }
  return outcomes;
}

Outcome Experimenter::run(Trial trial) { return run_together({std::move(trial)}).front(); }

Outcome Experimenter::run_plainly(const std::vector<Path>& paths, unsigned streams) {
  Experiment experiment = plan({.flows = chart_.paced(paths), .streams = streams});
  experiment.flows = unpaced(paths);
  return outcome_of(experiment, observe({&experiment, 1}).front());
}

}  // namespace isobar::mapper

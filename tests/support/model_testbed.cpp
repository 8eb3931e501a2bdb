#include "support/model_testbed.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/statistics.h"

namespace isobar::test {

std::vector<mapper::Observation> ModelTestbed::run(
    std::span<const mapper::Experiment> experiments) {
  if (death && death->first == rounds)
    throw mapper::HostLost{std::exchange(death, std::nullopt)->second, "it died"};
  ++rounds;
  std::vector<TrueNetwork::Flow> flows;
  std::map<TrueNetwork::Wire, std::set<const mapper::Experiment*>> users;
  for (const mapper::Experiment& experiment : experiments) {
    for (const mapper::Flow& flow : experiment.flows) {
      const auto siblings = std::ranges::count(experiment.flows, flow.path.from,
                                               [](const auto& each) { return each.path.from; });
      const Bandwidth ceiling =
          processor_limit.value_or(Bandwidth::unlimited()) * (1.0 / static_cast<double>(siblings));
      flows.push_back({flow.path, std::min(flow.pace, ceiling), random_.between(0.6, 1.5)});
      for (const TrueNetwork::Wire wire : network_.route(flow.path))
        users[wire].insert(&experiment);
    }
  }
  if (std::ranges::any_of(users, [](const auto& entry) { return entry.second.size() > 1; }))
    ++collisions;
  std::vector<TrueNetwork::Wire> queued;
  const std::vector<Bandwidth> rates = network_.share(flows, &queued);
  std::ranges::sort(queued);

  std::vector<mapper::Observation> observations;
  std::size_t next = 0;
  for (const mapper::Experiment& experiment : experiments) {
    mapper::Observation& observation =
        observations.emplace_back(mapper::Observation{.duration = experiment.shortest});
    for (const mapper::Flow& flow : experiment.flows) {
      if (flows[next].pace < flow.pace && rates[next] > flows[next].pace * 0.99)
        observation.busy_host = flow.path.from;
      const Bandwidth rate = rates[next++] * random_.between(0.99, 1.01);
      const Bytes sent = rate * experiment.shortest;
      observation.flows.push_back({rate, std::min(sent, flow.allowance), sent > flow.allowance});
    }
    for (const Path listener : experiment.listeners) {
      Seconds rise = random_.between(0, 30) * 1us;
      for (const TrueNetwork::Wire wire : network_.route(listener)) {
        if (std::ranges::binary_search(queued, wire)) rise += queue * random_.between(0.85, 1.15);
      }
      observation.rises.emplace_back(rise);
    }
  }
  elapsed += std::ranges::max(experiments, {}, &mapper::Experiment::shortest).shortest;
  return observations;
}

std::vector<std::optional<Seconds>> ModelTestbed::round_trips(std::span<const Path> paths) {
  std::vector<std::optional<Seconds>> times;
  for (const Path path : paths) times.emplace_back(network_.round_trip(path));
  return times;
}

std::vector<std::vector<std::string>> ModelTestbed::routers(std::span<const Path> paths) {
  std::vector<std::vector<std::string>> routes;
  for (const Path path : paths) {
    routes.push_back({fmt::format("r{}", network_.router_of(path.from)),
                      fmt::format("r{}", network_.router_of(path.to))});
  }
  return routes;
}

mapper::SurveyPlan ModelTestbed::plan() {
  mapper::SurveyPlan plan{.seed = {random_.below(1'000'000)}, .now = WallTime{1000s} + elapsed};
  for (std::size_t host = 0; host < network_.host_count(); ++host)
    plan.hosts.push_back({fmt::format("n{}", host)});
  return plan;
}

Accuracy judge(const network::Map& map, const TrueNetwork& network, Random& random) {
  const network::Router router{map};
  std::vector<double> path_errors;
  std::vector<double> finish_errors;
  for (int trial = 0; trial < 100; ++trial) {
    const std::vector<network::Transfer> transfers = random_transfers(map.hosts.size(), random);
    const std::vector<Seconds> truth = network.finish_times(transfers);
    const std::vector<network::TransferCost> costs = network::predict(map, transfers);
    for (std::size_t i = 0; i < transfers.size(); ++i) {
      path_errors.push_back(
          std::abs(router.rate(transfers[i].path) / network.rate(transfers[i].path) - 1));
      finish_errors.push_back(std::abs(costs[i].duration / truth[i] - 1));
    }
  }
  return {quantile(path_errors, 0.95), quantile(finish_errors, 0.95)};
}

}  // namespace isobar::test

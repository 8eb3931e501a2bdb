#pragma once

#include <optional>

#include "mapper/survey.h"
#include "support/true_network.h"

namespace isobar::test {

/// Runs experiments on a TrueNetwork in virtual time, with TCP's uneven shares and a little noise.
class ModelTestbed final : public mapper::Testbed {
 public:
  ModelTestbed(const TrueNetwork& network, Seed seed) : network_{network}, random_{seed} {}

  std::vector<mapper::Observation> run(std::span<const mapper::Experiment> experiments) override;
  std::vector<std::optional<Seconds>> round_trips(std::span<const Path> paths) override;
  std::vector<std::vector<std::string>> routers(std::span<const Path> paths) override;

  /// A survey of all hosts, named n0, n1 and so on.
  mapper::SurveyPlan plan();

  Seconds queue = 15ms;  ///< Zero stands for queues that isolate flows.
  std::optional<std::pair<std::size_t, HostIndex>> death;  ///< In which round which host is lost.
  std::optional<Bandwidth> processor_limit;                ///< On what one host sends.
  std::size_t rounds = 0;
  std::size_t collisions = 0;  ///< Rounds in which two experiments loaded one wire.
  Seconds elapsed{};

 private:
  const TrueNetwork& network_;
  Random random_;
};

struct Accuracy {
  double path_error = 0;    ///< 95% of single paths are this close.
  double finish_error = 0;  ///< 95% of finish times in random sets of transfers are this close.
};

/// The map's hosts must be the network's first ones, in order.
Accuracy judge(const network::Map& map, const TrueNetwork& network, Random& random);

}  // namespace isobar::test

#pragma once

#include "mapper/survey.h"
#include "sim/world.h"

namespace isobar::sim {

/// Runs the mapper's experiments as SimGrid flows. SimGrid has no queues, so listeners hear
/// nothing.
class SimgridTestbed final : public mapper::Testbed {
 public:
  explicit SimgridTestbed(World& world) : world_{world} {}

  std::vector<mapper::Observation> run(std::span<const mapper::Experiment> experiments) override;
  std::vector<std::optional<Seconds>> round_trips(std::span<const network::Path> paths) override;
  std::vector<std::vector<std::string>> routers(std::span<const network::Path> paths) override;

 private:
  std::optional<Seconds> round_trip(network::Path path) const;

  World& world_;
};

struct SimulatedSurvey {
  mapper::SurveyResult result;
  std::vector<HostIndex> hosts;  ///< The platform's host for each of the map's.
  Seconds duration{};
};

/// Maps all of the world's hosts that can reach each other. Throws Error if no two can.
SimulatedSurvey survey_world(World& world, Seed seed,
                             const std::function<void(const std::string&)>& report);

/// What was assumed of the platform, and which hosts were left out.
std::vector<std::string> notes_on(const Platform& platform, const SimulatedSurvey& survey);

}  // namespace isobar::sim

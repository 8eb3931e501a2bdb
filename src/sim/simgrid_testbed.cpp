#include "sim/simgrid_testbed.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace isobar::sim {
namespace {

using network::Path;

constexpr Bytes endless{1'000'000'000'000'000};
// SimGrid stands for slow start by a silence of this many round trips.
constexpr double silent_round_trips = 7;

/// The streams of one flow of an experiment.
class TestFlow {
 public:
  TestFlow(World& world, const mapper::Flow& flow, unsigned streams)
      : world_{&world}, path_{flow.path} {
    for (const HostIndex host : {path_.from, path_.to}) {
      if (!world.is_on(host)) throw mapper::HostLost{host, "it is switched off"};
    }
    for (unsigned i = 0; i < streams; ++i) {
      streams_.push_back(world.send(flow.path, endless));
      if (flow.pace.is_limited()) world.pace(streams_.back(), flow.pace * (1.0 / streams));
    }
  }
  TestFlow(TestFlow&&) = default;
  ~TestFlow() {
    for (const World::Activity stream : streams_) world_->cancel(stream);
  }

  World::Stream total() const {
    World::Stream all;
    for (const World::Activity stream : streams_) {
      const auto state = world_->inspect(stream);
      if (!state) {
        throw mapper::HostLost{world_->is_on(path_.to) ? path_.from : path_.to,
                               "it or one of its links was switched off"};
      }
      all.sent += state->sent;
      all.is_held_by_window |= state->is_held_by_window;
    }
    return all;
  }

 private:
  World* world_;
  Path path_;
  std::vector<World::Activity> streams_;
};

}  // namespace

std::optional<Seconds> SimgridTestbed::round_trip(Path path) const {
  const std::optional<Way> there = world_.platform().way(path);
  const std::optional<Way> back = world_.platform().way(path.reversed());
  return there && back ? std::optional{there->delay + back->delay} : std::nullopt;
}

std::vector<mapper::Observation> SimgridTestbed::run(
    std::span<const mapper::Experiment> experiments) {
  std::vector<TestFlow> flows;
  Seconds ramp{};
  Seconds window{};
  for (const mapper::Experiment& experiment : experiments) {
    ramp = std::max(ramp, experiment.shortest - experiment.window);
    window = std::max(window, experiment.window);
    for (const mapper::Flow& flow : experiment.flows) {
      const std::optional<Seconds> time = round_trip(flow.path);
      if (!time) throw mapper::HostLost{flow.path.to, "some host has no route to it"};
      ramp = std::max(ramp, silent_round_trips * *time);
      flows.emplace_back(world_, flow, experiment.streams);
    }
  }
  world_.run_for(ramp);
  std::vector<Bytes> early;
  for (const TestFlow& flow : flows) early.push_back(flow.total().sent);
  world_.run_for(window);

  std::vector<mapper::Observation> observations;
  std::size_t next = 0;
  for (const mapper::Experiment& experiment : experiments) {
    mapper::Observation& observation = observations.emplace_back();
    observation.duration = ramp + window;
    observation.rises.assign(experiment.listeners.size(), Seconds{});
    for (std::size_t i = 0; i < experiment.flows.size(); ++i, ++next) {
      const World::Stream late = flows[next].total();
      observation.flows.push_back({Bytes{late.sent.count - early[next].count} / window, late.sent});
      observation.wants_streams |= late.is_held_by_window;
    }
  }
  return observations;
}

std::vector<std::optional<Seconds>> SimgridTestbed::round_trips(std::span<const Path> paths) {
  std::vector<std::optional<Seconds>> times;
  for (const Path path : paths) times.push_back(round_trip(path));
  return times;
}

std::vector<std::vector<std::string>> SimgridTestbed::routers(std::span<const Path> paths) {
  return std::vector<std::vector<std::string>>(paths.size());
}

SimulatedSurvey survey_world(World& world, Seed seed,
                             const std::function<void(const std::string&)>& report) {
  mapper::SurveyPlan plan{.seed = seed};
  for (const Machine& host : world.platform().hosts) plan.hosts.push_back({host.name});
  plan.on_progress = [&](const mapper::SurveyProgress& progress) {
    constexpr std::size_t stride = 64;
    if (progress.experiments % stride != 0) return;
    report(fmt::format("Mapping: {}, {}", counted(progress.experiments, "experiment"),
                       counted(progress.links, "link")));
  };
  SimgridTestbed testbed{world};
  const Instant began = world.now();
  SimulatedSurvey survey{mapper::survey(testbed, plan)};
  survey.duration = world.now() - began;
  if (survey.result.map.hosts.size() < 2) {
    throw Error{ErrorCode::bad_input, "no two of the platform's hosts can reach each other",
                "give it hosts, and routes between them"};
  }
  for (const network::MapHost& host : survey.result.map.hosts) {
    survey.hosts.push_back(static_cast<HostIndex>(
        std::ranges::find(plan.hosts, host.name, &mapper::HostFacts::name) - plan.hosts.begin()));
  }
  return survey;
}

std::vector<std::string> notes_on(const Platform& platform, const SimulatedSurvey& survey) {
  std::vector<std::string> notes = platform.notes;
  for (const mapper::LostHost& lost : survey.result.lost)
    notes.push_back(fmt::format("{} is left out: {}", lost.name, lost.reason));
  std::ranges::copy(survey.result.map.remarks, std::back_inserter(notes));
  return notes;
}

}  // namespace isobar::sim

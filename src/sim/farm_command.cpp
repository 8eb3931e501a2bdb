#include <fmt/format.h>

#include "base/statistics.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "sim/commands.h"
#include "sim/farm_run.h"
#include "sim/traces.h"

namespace isobar::sim {
namespace {

struct FarmOptions {
  WorldOptions world;
  std::uint32_t tasks = 500;
  Seconds task_time = 10s;
  std::string input = "20MB";
  std::vector<std::string> load_files;
};

Farm draw_farm(const FarmOptions& options, const Platform& platform, Random& random) {
  std::vector<double> speeds;
  for (const Machine& host : platform.hosts) speeds.push_back(host.flops);
  const double usual = median(speeds) * options.task_time.count();
  Farm farm{.input = parse_size(options.input)};
  while (farm.flops.size() < options.tasks) farm.flops.push_back(usual * random.between(0.5, 1.5));
  return farm;
}

/// Each placement meets the same platform, load and tasks, at the same time after a survey.
Json simulate_farm(const FarmOptions& options, std::string_view placement, const Report& report) {
  const Seed seed{options.world.seed};
  const std::vector<Trace> traffic = load_traces(options.world.traffic_files);
  const std::vector<Trace> load = load_traces(options.load_files);
  const Platform platform = load_platform(options.world.choice(), seed);
  Random random{{~seed.value}};
  const Farm farm = draw_farm(options, platform, random);
  World world{platform, options.world.simgrid_settings};
  add_traffic(world, traffic, random);
  const SimulatedSurvey survey = survey_world(world, seed, report);
  add_load(world, load, random);
  const FarmResult result = run_farm(world, survey, farm, placement, random);

  const network::Map& map = survey.result.map;
  Json tasks = Json::object();
  for (HostIndex host = 0; host < map.hosts.size(); ++host)
    tasks[map.hosts[host].name] = result.tasks_by_host[host];
  return {{"placement", placement},
          {"duration_s", result.duration.count()},
          {"moved_bytes", result.moved.count},
          {"tasks", std::move(tasks)},
          {"notes", notes_on(platform, survey)}};
}

int compare_placements(const FarmOptions& options, const cli::Call& call) {
  if (options.task_time < 1ms)
    throw Error{ErrorCode::bad_input, "the tasks would take no time",
                "give a --task-time of 1ms or more"};
  std::vector<Run> runs;
  for (const std::string_view placement : placement_names)
    runs.push_back({options.world.platform, std::bind_front(simulate_farm, options, placement)});
  std::vector<Json> results = run_apart(runs);
  Json document{{"platform", options.world.platform},
                {"seed", options.world.seed},
                {"hosts", results.front()["tasks"].size()},
                {"origin", results.front()["tasks"].begin().key()},
                {"tasks", options.tasks},
                {"task_time_s", options.task_time.count()},
                {"input_bytes", parse_size(options.input).count},
                {"notes", results.front()["notes"]}};
  tell_notes(document);
  cli::Table table{"lrrr", {"Placement", "Last finish", "Against isobar", "Moved"}};
  for (Json& result : results) {
    result.erase("notes");
    const Seconds duration{result["duration_s"].get<double>()};
    table.add(
        {result["placement"], to_string(duration),
         fmt::format("{:.2f}x", duration.count() / results.front()["duration_s"].get<double>()),
         to_string(Bytes{result["moved_bytes"].get<std::uint64_t>()})});
  }
  document["placements"] = results;
  cli::print(call.output == cli::Output::json
                 ? formats::to_text(document)
                 : fmt::format("{} of about {} on {}, each with {} of input from {}.\n\n{}",
                               counted(options.tasks, "task"), to_string(options.task_time),
                               counted(document["hosts"], "host"),
                               to_string(parse_size(options.input)),
                               printable(document["origin"].get<std::string>()), table.text()));
  return 0;
}

}  // namespace

void add_farm_command(cli::Command sim) {
  constexpr std::uint32_t usual_hosts = 32;
  auto& options = sim.keep<FarmOptions>();
  const cli::Command farm =
      sim.add("farm", "Run a task farm under the scheduler, and under three simpler placements",
              std::bind_front(compare_placements, std::cref(options)));
  options.world.add_to(farm, usual_hosts);
  farm.option("--tasks", options.tasks, "How many (default: 500)").between(1, 1'000'000);
  farm.option("--task-time", options.task_time,
              "Their mean, on an idle host of median speed (default: 10s)");
  farm.option("--input", options.input, "What each fetches from the first host (default: 20MB)");
  farm.option("--load", options.load_files,
              "A file of series in percent, for others' use of the hosts");
}

}  // namespace isobar::sim

// probe and survey.
#include <algorithm>

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/heat_map.h"
#include "cli/map_text.h"
#include "cli/terminal.h"
#include "client/client.h"
#include "client/survey_planning.h"
#include "formats/documents.h"

namespace isobar::cli {
namespace {

using client::Client;
using client::Home;

std::string describe_budget(const client::SurveyRequest& request) {
  std::string text = fmt::format("Budget for {}: at most {}", counted(request.hosts.size(), "host"),
                                 to_string(request.allowances.front().limit));
  for (const mapper::Allowance& site : std::span{request.allowances}.subspan(1)) {
    text += fmt::format(", {} from {}", to_string(site.limit), site.name);
  }
  return text + ".";
}

/// Says what was asked for and did not happen, and returns whether there was any such thing.
bool tell_shortfalls(const client::SurveyReport& report) {
  const mapper::SurveyResult& result = report.result;
  for (const auto& [name, reason] : result.lost) {
    tell(fmt::format("isobar: {} was left out: {}; once it is back, run `isobar survey --update`",
                     name, reason));
  }
  if (const auto& spent = result.exhausted) {
    tell(
        fmt::format("isobar: the budget of {}{} ran out before the map was complete, so it was not "
                    "published; raise --budget",
                    to_string(spent->limit), spent->name.empty() ? "" : " for " + spent->name));
  }
  return result.exhausted || !result.lost.empty();
}

struct SurveyOptions {
  std::vector<std::string> hosts;
  std::vector<std::string> budgets;
  bool dry_run = false;
  bool update = false;
  bool rates_only = false;
};

int probe(const std::string& from, const std::string& to, Output output) {
  const mapper::ProbeResult result = Client{Home::from_environment()}.probe(from, to);
  if (output == Output::json) {
    print(formats::probe_to_json(result));
    return 0;
  }
  print(fmt::format("{} to {}: {}, round trip {}, loss {:.2g}%\n", from, to,
                    styled(to_string(result.bandwidth), "1"), to_string(result.round_trip),
                    100 * result.loss));
  if (!result.busy_host.empty())
    print(fmt::format("The CPU of {} was the limit, not the network.\n", result.busy_host));
  for (const std::string& change : result.changes) print(fmt::format("Map updated: {}.\n", change));
  return 0;
}

int survey(const SurveyOptions& options, Output output) {
  const std::vector<std::string> named =
      options.hosts.empty() ? options.hosts
                            : expand_host_list(fmt::format("{}", fmt::join(options.hosts, ",")));
  Client client{Home::from_environment()};
  client::SurveyRequest request =
      client::plan_survey(client.hosts(), client.map(), named, options.budgets, options.update);
  request.rates_only = options.rates_only;
  if (options.dry_run) {
    print(output == Output::json ? formats::budget_to_json(request.hosts, request.allowances)
                                 : describe_budget(request) + "\n");
    return 0;
  }
  client.require(access::Right::measure);
  tell(describe_budget(request));

  std::vector<std::string> dead;
  for (const directory::Host& host : client.hosts()) {
    if (named.empty() && host.state == directory::State::dead) dead.push_back(host.record->name);
  }
  if (!dead.empty())
    tell(fmt::format("Listed as dead, and not surveyed: {}.", fold_host_list(dead)));

  const Instant start = os::now();
  const client::SurveyReport report = [&] {
    Progress progress;
    request.on_progress = [&](const mapper::SurveyProgress& so_far, bool is_waiting) {
      progress.show(is_waiting
                        ? "Waiting for other probes to end"
                        : fmt::format("{}, {}, {} sent", counted(so_far.experiments, "experiment"),
                                      counted(so_far.links, "link"), to_string(so_far.sent)));
    };
    return client.survey(request);
  }();
  const mapper::SurveyResult& result = report.result;
  const Seconds duration = os::now() - start;
  if (output == Output::json) {
    print(formats::survey_to_json(result, request.allowances.front().limit, duration));
  } else {
    print(fmt::format("{}\nMapped {} and {} in {}, with {} and {} sent.\n{}", heat_map(result.map),
                      counted(result.map.hosts.size(), "host"),
                      counted(result.map.links.size(), "link"), to_string(duration),
                      counted(result.totals.experiments, "experiment"),
                      to_string(result.totals.sent), findings(result.map)));
  }
  if (report.unmapped_hosts > 0) {
    tell(fmt::format("This replaced a map with {}; `isobar survey --update` adds them again.",
                     counted(report.unmapped_hosts, "other host")));
  }
  return tell_shortfalls(report) ? 1 : 0;
}

}  // namespace

void add_measure_commands(Command program) {
  auto& from = program.keep<std::string>();
  auto& to = program.keep<std::string>();
  const Command path = program.add("probe", "Measure one path now",
                                   [&](const Call& call) { return probe(from, to, call.output); });
  path.option("from", from, "The sending host").required();
  path.option("to", to, "The receiving host").required();

  auto& options = program.keep<SurveyOptions>();
  const Command all = program.add("survey", "Measure every path and find the shared links",
                                  [&](const Call& call) { return survey(options, call.output); });
  all.option("hosts", options.hosts, "Such as n[01-08],gpu2 (default: all)");
  all.option("--budget", options.budgets, "Send at most SIZE in all, or SITE=SIZE from one site");
  all.flag("--dry-run", options.dry_run, "Only print the budget");
  all.flag("--update", options.update,
           "Keep the map: place new hosts or, with none, check its links");
  all.flag("--rates-only", options.rates_only,
           "Do not listen for queues; map by the sum of rates alone");
}

}  // namespace isobar::cli

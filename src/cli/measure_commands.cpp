// survey.
#include <algorithm>

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/heat_map.h"
#include "cli/map_text.h"
#include "cli/report.h"
#include "cli/ssh_options.h"
#include "cli/terminal.h"
#include "client/client.h"
#include "client/survey_planning.h"
#include "formats/documents.h"
#include "formats/map_json.h"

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
  directory::Selection hosts;
  bool over_ssh = false;
  SshOptions ssh;
  std::string map_file;
  std::string report_file;
  std::vector<std::string> budgets;
  bool dry_run = false;
  bool update = false;
  bool rates_only = false;
};

int survey(const Home& home, const SurveyOptions& options, Output output) {
  Client client{home};
  const std::vector<std::string> named =
      options.hosts.is_empty() ? std::vector<std::string>{} : client.names_of(options.hosts);
  client::SurveyRequest request =
      client::plan_survey(client.hosts(), client.map(), named, options.budgets, options.update);
  request.rates_only = options.rates_only;
  if (options.dry_run) {
    print(output == Output::json ? formats::budget_to_json(request.hosts, request.allowances)
                                 : describe_budget(request) + "\n");
    return 0;
  }
  client.require(access::Right::measure);
  if (!options.report_file.empty()) check_report_file(options.report_file);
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
  if (!options.map_file.empty())
    os::write_private_file(std::filesystem::absolute(options.map_file),
                           formats::map_to_json(result.map, os::wall_now()));
  if (!options.report_file.empty()) write_report(options.report_file, result);
  if (report.unmapped_hosts > 0) {
    tell(fmt::format("This replaced a map with {}; `isobar survey --update` adds them again.",
                     counted(report.unmapped_hosts, "other host")));
  }
  return tell_shortfalls(report) ? 1 : 0;
}

int survey_over_ssh(SurveyOptions options, const Call& call) {
  deploy::Plan plan = options.ssh.plan_for(options.hosts.lists, true);
  plan.agent_flags = call.words;
  plan.agent_flags.emplace_back("--measure-only");
  int status = 0;
  deploy::with_throwaway_grid(
      Home::from_environment(), plan, [&](const Home& home, const deploy::Outcomes& outcomes) {
        status = tell_outcomes(outcomes);
        options.hosts.lists.clear();
        for (const formats::HostOutcome& outcome : outcomes) {
          if (outcome.is_listed && !outcome.failure) options.hosts.lists.push_back(outcome.name);
        }
        if (options.hosts.lists.size() < 2)
          throw Error{ErrorCode::incomplete,
                      "fewer than two hosts came up, so there is no path to survey",
                      "name more, or mend those above"};
        status = std::max(status, survey(home, options, call.output));
      });
  return status;
}

}  // namespace

void add_measure_commands(Command program) {
  auto& options = program.keep<SurveyOptions>();
  const Command all = program.add(
      "survey", "Measure every path and find the shared links",
      [&](const Call& call) {
        if (options.over_ssh) return survey_over_ssh(options, call);
        if (!call.words.empty() || !options.ssh.hostfiles.empty() ||
            !options.ssh.login_files.empty())
          throw Error{ErrorCode::bad_input, "host files and agents' options need --ssh",
                      "add it, or name hosts of the grid"};
        return survey(Home::from_environment(), options, call.output);
      },
      Words::allowed);
  add_selection(all, "hosts", options.hosts, "Such as n[01-08],@lyon (default: all)");
  all.option("--save", options.map_file, "Also write the map to this file, for `cost --map`")
      .not_empty();
  all.option("--report", options.report_file, "Also write it to this file as one page of HTML")
      .not_empty();
  all.flag("--ssh", options.over_ssh, "Start agents on the hosts, survey, and remove them again");
  options.ssh.declare(all);
  all.option("--budget", options.budgets, "Send at most SIZE in all, or SITE=SIZE from one site");
  all.flag("--dry-run", options.dry_run, "Only print the budget");
  all.flag("--update", options.update,
           "Keep the map: place new hosts or, with none, check its links");
  all.flag("--rates-only", options.rates_only,
           "Do not listen for queues; map by the sum of rates alone");
}

}  // namespace isobar::cli

// up, down, and their far end.
#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/ssh_options.h"
#include "cli/terminal.h"
#include "deploy/installer.h"

namespace isobar::cli {
namespace {

struct DeployOptions {
  SshOptions ssh;
  std::vector<std::string> hosts;
  bool dry_run = false;
};

int show_outcomes(const deploy::Outcomes& outcomes, Output output) {
  Table table{"lll", {"HOST", "RESULT", ""}};
  for (const formats::HostOutcome& host : outcomes) {
    std::string remark = host.address;
    for (const std::string& word : host.ssh) remark += shell_word(word) + " ";
    if (!host.advice.empty() && !host.reached.empty()) remark += ", reached " + host.reached;
    if (!host.persistence.empty()) remark += ", kept up by " + host.persistence;
    table.add({host.name, styled(host.result, host.failure ? "31" : "32"), printable(remark)});
  }
  print(output == Output::json ? formats::outcomes_to_json(outcomes) : table.text());
  return tell_outcomes(outcomes);
}

int bring_up(const DeployOptions& options, const Call& call) {
  deploy::Plan plan = options.ssh.plan_for(options.hosts, true);
  plan.agent_flags = call.words;
  if (options.dry_run) return show_outcomes(deploy::rehearse(plan), call.output);
  const deploy::Outcomes outcomes = [&] {
    Progress progress;
    plan.on_progress = [&](std::size_t done) {
      progress.show(fmt::format("{} done", counted(done, "host")));
    };
    return deploy::up(client::Home::from_environment(), plan);
  }();
  return show_outcomes(outcomes, call.output);
}

}  // namespace

void add_deploy_commands(Command program) {
  auto& options = program.keep<DeployOptions>();
  const Command up = program.add(
      "up", "Start or upgrade agents over ssh; options after -- go to each agent",
      [&](const Call& call) { return bring_up(options, call); }, Words::allowed);
  up.option("hosts", options.hosts, "Such as user@n[01-08],gpu2, or a file");
  options.ssh.declare(up);
  up.option("--site", options.ssh.plan.site, "The name of these hosts' site").not_empty();
  up.flag("--persist", options.ssh.plan.persists, "Keep the agents up after logout and reboot");
  up.flag("--dry-run", options.dry_run, "Only print whom it would log in to");

  const Command down = program.add(
      "down", "Remove the agents that `up` started, and all their files", [&](const Call& call) {
        return show_outcomes(deploy::down(client::Home::from_environment(),
                                          options.ssh.plan_for(options.hosts, false)),
                             call.output);
      });
  down.option("hosts", options.hosts, "As for `up` (default: all)");
  options.ssh.declare(down);

  program
      .add("install", "What `up` and `down` run on each host",
           [](const Call&) {
             deploy::run_installer(client::Home::from_environment());
             return 0;
           })
      .hide();
}

}  // namespace isobar::cli

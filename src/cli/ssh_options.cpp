#include "cli/ssh_options.h"

#include <map>

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/terminal.h"

namespace isobar::cli {

void SshOptions::declare(Command command_line) {
  command_line.option("--hostfile", hostfiles, "An Open MPI or MPICH hostfile");
  command_line.option("--sshloginfile", login_files, "A login file of GNU parallel");
  command_line.option("-F,--ssh-config", config, "In place of ~/.ssh/config").not_empty();
  command_line.option("--ssh-command", command, "In place of ssh, such as 'ssh -i key'")
      .not_empty();
  command_line
      .option("--remote-home", plan.remote_home,
              "The agent's folder on each host (default: ~/.isobar)")
      .not_empty();
  command_line.option("--binary", plan.builds,
                      "ARCHITECTURE=FILE: a build for hosts unlike this one");
}

deploy::Plan SshOptions::plan_for(const std::vector<std::string>& hosts, bool needs_hosts) const {
  std::vector<formats::Login> logins;
  const auto add = [&](const std::vector<formats::Login>& more) {
    logins.insert(logins.end(), more.begin(), more.end());
  };
  for (const std::string& argument : hosts) {
    const std::string file = argument.substr(argument.starts_with('^') ? 1 : 0);
    std::error_code missing;
    const bool is_file = file != argument || file.starts_with('/') || file.starts_with('.') ||
                         file.ends_with(".txt") || std::filesystem::is_regular_file(file, missing);
    add(is_file ? formats::load_host_file(file, formats::Dialect::unknown)
                : formats::parse_logins(argument));
  }
  for (const std::string& file : hostfiles)
    add(formats::load_host_file(file, formats::Dialect::mpi));
  for (const std::string& file : login_files)
    add(formats::load_host_file(file, formats::Dialect::parallel));
  if (logins.empty() && needs_hosts)
    throw Error{ErrorCode::bad_input, "no host is named",
                "give a list such as n[01-08], or a file"};

  deploy::Plan full = plan;
  full.hosts = formats::one_per_host(logins);
  if (const std::vector<std::string_view> parts = words(command); !parts.empty())
    full.ssh = {parts.begin(), parts.end()};
  if (!config.empty()) full.ssh.insert(full.ssh.end(), {"-F", config});
  return full;
}

int tell_outcomes(const deploy::Outcomes& outcomes) {
  std::map<std::string, std::vector<std::string>> advised;
  int status = 0;
  for (const formats::HostOutcome& outcome : outcomes) {
    if (!outcome.advice.empty()) advised[outcome.advice].push_back(outcome.name);
    if (!outcome.failure) continue;
    tell("isobar: " + printable(outcome.failure->within(outcome.name).what()));
    status = 1;
  }
  for (const auto& [advice, names] : advised)
    tell(fmt::format("{}: {}.", fold_host_list(names), advice));
  return status;
}

}  // namespace isobar::cli

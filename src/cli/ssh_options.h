#pragma once

#include "cli/grammar.h"
#include "deploy/deploy.h"

namespace isobar::cli {

/// How `up`, `down` and `survey --ssh` are told whom to log in to, and how.
struct SshOptions {
  std::vector<std::string> hostfiles;
  std::vector<std::string> login_files;
  std::string config;
  std::string command;
  deploy::Plan plan;

  void declare(Command command_line);
  /// Each of `hosts` is a list or a file.
  deploy::Plan plan_for(const std::vector<std::string>& hosts, bool needs_hosts) const;
};

/// Prints the failures and the advice, and returns the exit status.
int tell_outcomes(const deploy::Outcomes& outcomes);

}  // namespace isobar::cli

#include "deploy/targets.h"

#include "wire/fields.h"

namespace isobar::deploy {

Target target_for(const Plan& plan, const formats::Login& login) {
  std::vector<std::string> ssh = login.program.empty() ? plan.ssh : login.program;
  if (!login.program.empty() && login.program.front() == plan.ssh.front())
    ssh.insert(ssh.end(), plan.ssh.begin() + 1, plan.ssh.end());
  // A tunnel, or `down`, runs it again from another folder.
  for (std::size_t i = 0; i < ssh.size(); ++i) {
    const bool names_file =
        i == 0 ? ssh[i].find('/') != std::string::npos : ssh[i - 1] == "-i" || ssh[i - 1] == "-F";
    if (names_file && std::filesystem::exists(ssh[i])) ssh[i] = std::filesystem::absolute(ssh[i]);
  }
  ssh.emplace_back("-oBatchMode=yes");
  if (login.port != 0) ssh.insert(ssh.end(), {"-p", std::to_string(login.port)});
  ssh.push_back(login.user.empty() ? login.host : login.user + "@" + login.host);
  Target target;
  target.set_name(login.name);
  wire::fill(target.mutable_ssh(), ssh);
  target.set_home(plan.remote_home);
  return target;
}

Target local_target(const client::Home& home, const std::string& name) {
  Target target;
  target.set_name(name);
  target.set_home(home.root());
  return target;
}

bool is_this_machine(const formats::Login& login, const std::string& agent_name) {
  const std::string own = os::host_name();
  const bool is_plain = login.port == 0 && login.program.empty() && login.user.empty();
  return login.name.empty() || login.name == agent_name ||
         (is_plain && (login.host == own || login.host == own.substr(0, own.find('.'))));
}

void attempt(formats::HostOutcome& outcome, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    outcome.failure = error;
  } catch (const std::exception& fault) {
    outcome.failure =
        Error{ErrorCode::system, fault.what(), "check this machine's permissions and limits"};
  }
  if (outcome.result.empty()) outcome.result = "failed";
}

Outcomes rehearse(const Plan& plan) {
  Outcomes outcomes;
  for (const formats::Login& login : plan.hosts) {
    outcomes.push_back({.name = login.name.empty() ? os::host_name() : login.name,
                        .result = "planned",
                        .slots = login.slots});
    if (!is_this_machine(login))
      outcomes.back().ssh = wire::texts_of(target_for(plan, login).ssh());
  }
  return outcomes;
}

}  // namespace isobar::deploy

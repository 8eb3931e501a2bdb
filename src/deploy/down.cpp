#include <algorithm>

#include <fmt/format.h>

#include "base/host_list.h"
#include "client/governing.h"
#include "client/link.h"
#include "deploy/targets.h"

namespace isobar::deploy {
namespace {

using formats::HostOutcome;

/// Returns the host's key, if anything was there.
std::optional<std::string> remove_from(const Target& target, HostOutcome& outcome) {
  Remote remote{target, false};
  const std::optional<wire::InstallReport> found = remote.use_installed();
  if (found) {
    wire::InstallOrder order;
    order.mutable_remove();
    remote.ask(order);
  }
  outcome.result = found ? "removed" : "unchanged";
  if (!found) outcome.advice = "`isobar up` has put nothing there";
  return found ? std::optional{HostId::from_bytes(found->host().id()).hex()} : std::nullopt;
}

/// Only a running agent can tell who is still in the grid.
void wake(const Target& own) {
  Remote remote{own, false};
  wire::InstallOrder order;
  order.mutable_start()->set_may_keep_running(true);
  if (remote.use_installed()) remote.ask(order);
}

/// Takes the removed hosts out of the directory, and returns the others that are left in it.
std::vector<std::string> forget_hosts(const client::Home& home, const std::string& own_name,
                                      const std::vector<std::optional<std::string>>& keys) {
  client::Client client{home};
  std::vector<std::string> gone;
  std::vector<std::string> others;
  for (const directory::Host& host : std::vector{client.hosts()}) {
    if (std::ranges::count(keys, host.record->id.hex()) == 0) {
      if (host.record->name != own_name) others.push_back(host.record->name);
      continue;
    }
    gone.push_back("host:" + host.record->name);
    wire::Request request;
    request.mutable_tunnel()->set_host(host.record->name);
    if (client.link().is_local()) client.link().ask(nullptr, request);
  }
  if (!gone.empty()) client::revoke(client, gone);
  return others;
}

std::vector<Target> targets_of(const client::Home& home, const Plan& plan,
                               const std::string& own_name) {
  const wire::Deployment deployment = load_deployment(home);
  if (plan.hosts.empty()) return {deployment.targets().begin(), deployment.targets().end()};
  std::vector<Target> targets;
  for (const formats::Login& login : plan.hosts) {
    if (is_this_machine(login, own_name)) continue;
    const auto recorded = std::ranges::find(deployment.targets(), login.name, &Target::name);
    const bool is_overridden =
        plan.ssh != Plan{}.ssh || !plan.remote_home.empty() || !login.program.empty();
    targets.push_back(recorded == deployment.targets().end() ? target_for(plan, login) : *recorded);
    if (is_overridden) *targets.back().mutable_ssh() = target_for(plan, login).ssh();
    if (!plan.remote_home.empty()) targets.back().set_home(plan.remote_home);
  }
  return targets;
}

/// Its root key is the only one, so the grid stays for as long as any other host is in it.
HostOutcome remove_own_host(const client::Home& home, const std::string& name,
                            const std::vector<std::string>& others) {
  HostOutcome outcome{.name = name};
  if (!others.empty()) {
    outcome.result = "kept";
    outcome.advice =
        fmt::format("the grid still has {}; remove or revoke those, and run this again",
                    fold_host_list(others));
    return outcome;
  }
  attempt(outcome, [&] {
    remove_from(local_target(home, name), outcome);
    std::filesystem::remove_all(home.user_folder());
    std::error_code has_more;
    std::filesystem::remove(home.root(), has_more);
  });
  return outcome;
}

}  // namespace

Outcomes down(const client::Home& home, const Plan& plan) {
  const std::vector<std::string> names = home.host_names();
  const std::string own_name =
      !names.empty() && home.is_on_this_machine(names.front()) ? names.front() : "";
  const std::vector<Target> targets = targets_of(home, plan, own_name);
  Outcomes outcomes(targets.size());
  std::vector<std::optional<std::string>> keys(targets.size());
  side_by_side(targets.size(), [&](std::size_t index) {
    outcomes[index].name = targets[index].name();
    attempt(outcomes[index], [&] { keys[index] = remove_from(targets[index], outcomes[index]); });
  });

  wire::Deployment left = load_deployment(home);
  const auto is_gone = [&](const Target& target) {
    const auto outcome = std::ranges::find(outcomes, target.name(), &HostOutcome::name);
    return outcome != outcomes.end() && !outcome->failure;
  };
  auto& recorded = *left.mutable_targets();
  recorded.erase(std::remove_if(recorded.begin(), recorded.end(), is_gone), recorded.end());
  save_deployment(home, left);

  const bool is_own_ours =
      !own_name.empty() && std::filesystem::is_symlink(home.program_link(own_name));
  if (is_own_ours) wake(local_target(home, own_name));
  std::vector<std::string> others;
  try {
    if (std::filesystem::exists(home.credentials_file()))
      others = forget_hosts(home, own_name, keys);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_agent || is_own_ours) throw;
  }
  if (is_own_ours && std::filesystem::exists(home.authority_file()) &&
      (plan.hosts.empty() || recorded.empty())) {
    for (const Target& target : recorded) {
      if (std::ranges::count(others, target.name()) == 0) others.push_back(target.name());
    }
    outcomes.push_back(remove_own_host(home, own_name, others));
  }
  if (!outcomes.empty()) return outcomes;
  throw Error{ErrorCode::not_found, "`isobar up` has started no such agent from this home",
              "name the hosts, or stop an agent that you started by hand with Ctrl-C"};
}

}  // namespace isobar::deploy

#pragma once

#include "deploy/deploy.h"
#include "deploy/remote.h"

namespace isobar::deploy {

Target target_for(const Plan& plan, const formats::Login& login);
/// The machine that this runs on, with no ssh.
Target local_target(const client::Home& home, const std::string& name);

/// Whether the login is this machine's, by its own name or by the one that its agent has.
bool is_this_machine(const formats::Login& login, const std::string& agent_name = "");

/// Runs `work`, and writes into the outcome any way in which it fails.
void attempt(formats::HostOutcome& outcome, const std::function<void()>& work);

}  // namespace isobar::deploy

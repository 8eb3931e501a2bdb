#pragma once

#include <functional>

#include "client/home.h"
#include "formats/deployment.h"
#include "formats/host_file.h"

// Starting and removing agents over the user's own ssh.
namespace isobar::deploy {

using Outcomes = std::vector<formats::HostOutcome>;

struct Plan {
  std::vector<formats::Login> hosts;
  std::vector<std::string> ssh{"ssh"};  ///< The program, and options for every host.
  std::string remote_home;              ///< Empty for the host's own ISOBAR_HOME, or ~/.isobar.
  std::vector<std::string> builds;      ///< For other architectures, as `ARCHITECTURE=FILE`.
  std::string site;
  std::vector<std::string> agent_flags;
  bool persists = false;
  std::function<void(std::size_t done)>
      on_progress;  ///< Called from several threads, one at a time.
};

/// Whom `up` would log in to, and how.
Outcomes rehearse(const Plan& plan);

/// Founds a grid on this machine if the home has none, and joins or upgrades each host.
Outcomes up(const client::Home& home, const Plan& plan);

/// With no hosts in the plan, removes all that `up` started from this home, and then the grid
/// itself if `up` founded it and no other host is in it.
Outcomes down(const client::Home& home, const Plan& plan);

/// Brings up a grid of its own for as long as `use` runs, and leaves nothing of it even if this
/// process is killed. `use` gets the home of the grid's admin.
void with_throwaway_grid(const client::Home& beside, Plan plan,
                         const std::function<void(const client::Home&, const Outcomes&)>& use);

}  // namespace isobar::deploy

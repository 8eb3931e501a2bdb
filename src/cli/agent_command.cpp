#include "agent/agent.h"
#include "cli/commands.h"

namespace isobar::cli {

void add_agent_command(Command program) {
  auto& settings = program.keep<agent::Settings>();
  const Command agent =
      program.add("agent", "Serve this host: found a grid, join one, or rejoin", [&](const Call&) {
        agent::run_agent(client::Home::from_environment(), settings);
        return 0;
      });
  agent.option("--name", settings.name, "This host's name in the grid (default: the host name)");
  agent.option("--site", settings.site,
               "A name for this host's site; the map finds sites either way");
  agent.option("--listen", settings.listen, "ADDR[:PORT] (default: every address, port 7447)");
  agent.option("--join", settings.token, "A token from `isobar invite`").not_empty();
  agent.option("--slots", settings.slots, "Commands that it should run at once (default: its CPUs)")
      .between(1, 1 << 20);
  agent.flag("--measure-only", settings.measure_only, "Refuse all commands");
  agent.option("--allow-user", settings.guests,
               "Run this user's commands too: NAME, or NAME=UID on a root agent");
}

}  // namespace isobar::cli

#include "agent/agent.h"
#include "cli/commands.h"
#include "cli/common.h"

namespace isobar::cli {

void add_agent_command(Command program) {
  auto& settings = program.keep<agent::Settings>();
  const Command agent = program.add(
      "agent",
      "Serve this host: found a grid, join one, or rejoin. Options are kept for later starts",
      [&](const Call&) {
        settings.token = token_from(settings.token);
        agent::run_agent(client::Home::from_environment(), settings);
        return 0;
      });
  agent.option("--name", settings.name, "This host's name in the grid (default: the host name)");
  agent.option("--join", settings.token, "A token from `isobar invite`, or - to read it")
      .not_empty();
  agent.flag("--reset", settings.resets, "Forget the options of earlier starts");
  agent.option("--site", settings.site,
               "A name for this host's site; the map finds sites either way");
  agent.option("--cluster", settings.cluster, "A name for its cluster within that site");
  agent.option("--property", settings.properties, "KEY=VALUE, for selectors");
  agent.option("--slots", settings.slots, "Commands that it should run at once (default: its CPUs)")
      .between(1, 1 << 20);

  agent.option("--listen", settings.listen, "ADDR[:PORT] (default: every address, port 7447)");
  agent.flag("--any-port", settings.takes_any_port, "Take another port if that one is in use");
  agent.option("--advertise", settings.advertised, "A public ADDR[:PORT] that leads to this agent");
  agent.option("--tunnel", settings.tunnel,
               "KEY@ADDR:PORT, at which only this host reaches another");
  agent.flag("--no-relay", settings.refuses_to_relay, "Never be a gateway for other hosts");

  agent.option("--owner", settings.owner,
               "Whose commands run as this account (default: who invited it)");
  agent.flag("--measure-only", settings.measure_only, "Refuse all commands");
  agent.option("--allow-user", settings.guests,
               "Take this user's commands too: NAME, @GROUP or, as root, NAME=UID");
  agent.option("--deny-user", settings.denied, "Refuse this user or @GROUP");
  agent.option("--accounts", settings.accounts,
               "As root, the uids for other users: FIRST-LAST or none (default: 60800-61055)");
  agent.option("--max-commands", settings.most_commands, "Refuse commands beyond this many at once")
      .between(1, 1 << 20);
  agent.option("--max-time", settings.most_time, "Kill a command after this long, such as 2h");
  agent.option("--max-memory", settings.most_memory,
               "The address space that each process may have, such as 8GiB");
  agent.option("--nice", settings.niceness, "Run commands at this niceness").between(1, 19);

  agent.option("--cache", settings.cache, "A folder on a local disk for inputs and named files");
  agent.option("--cache-size", settings.cache_size,
               "The most that they may take, such as 200GB (default: half of what is free)");
  agent.option("--yield-when", settings.yield_when,
               "Pause farms' tasks while this holds, such as 'owner_load > 0.5'");
  agent.option("--yield-for", settings.yield_patience,
               "Move tasks elsewhere after a pause this long (default: 60s)");
}

}  // namespace isobar::cli

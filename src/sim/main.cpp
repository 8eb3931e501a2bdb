#include "cli/program.h"
#include "sim/commands.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out.
  using namespace isobar;
  const auto declare = [](cli::Command program) {
    const cli::Command group =
        program.add("sim", "Run the agent's own code on a simulated network");
    for (const auto add : {sim::add_gossip_command, sim::add_survey_command, sim::add_farm_command})
      add(group);
  };
  return cli::run_program(declare, argc, argv);
}

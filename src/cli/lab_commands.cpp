#include "cli/commands.h"
#include "lab/lab.h"

namespace isobar::cli {

void add_lab_commands(Command program) {
  struct Options {
    std::string file;
    std::string host;
    std::string lab = "lab";
  };
  auto& options = program.keep<Options>();
  const Command lab =
      program.add("lab", "Run a grid of real agents on this machine, in namespaces");
  lab.add(
         "up", "Build a lab; with a command after --, run it there and end",
         [&](const Call& call) {
           return lab::run_lab(lab::load_description(options.file), call.words);
         },
         Words::allowed)
      .option("file", options.file, "Its description, in TOML")
      .required();
  const Command exec = lab.add(
      "exec", "Run the command after -- on a host of a running lab",
      [&](const Call& call) { return lab::run_in_lab(options.lab, options.host, call.words); },
      Words::needed);
  exec.option("host", options.host, "A host, or a site for its router").required();
  exec.option("--lab", options.lab, "The lab's name (default: lab)");
}

}  // namespace isobar::cli

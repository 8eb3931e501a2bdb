#include <csignal>

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "client/mpi.h"
#include "execution/process.h"

namespace isobar::cli {
namespace {

struct MpirunOptions {
  client::MpiRequest request;
  std::string memory;
  std::string dialect = "openmpi";
};

int mpirun(MpirunOptions options, const Call& call) {
  if (!options.memory.empty()) options.request.needs.memory = parse_size(options.memory);
  const client::MpiPlan plan = [&] {
    client::Client client = connect();
    return plan_mpi(client, options.request);
  }();
  if (call.words.empty()) {
    print(formats::rank_file(plan, call.output == Output::json ? "json" : options.dialect));
    return 0;
  }
  if (call.output == Output::json)
    throw Error{ErrorCode::bad_input, "--json prints the hosts, and starts no program",
                "leave one of the two out"};
  std::signal(SIGPIPE, SIG_DFL);
  const std::vector<std::string> words = prepare_mpirun(plan, call.words);
  try {
    execution::replace_process(words);
  } catch (const Error& error) {
    throw Error{error.code(), error.cause(),
                "install Open MPI here and on the hosts, and put it on the PATH"};
  }
}

}  // namespace

void add_mpirun_command(Command program) {
  auto& options = program.keep<MpirunOptions>();
  const Command command = program.add(
      "mpirun",
      "Start the MPI program after -- on hosts that are close together, or print a hostfile",
      [&](const Call& call) { return mpirun(options, call); }, Words::allowed);
  client::MpiRequest& request = options.request;
  command.option("-n,--np", request.ranks, "Ranks (default: one for each free slot)")
      .between(1, 1 << 24);
  command.option("--per-host", request.most_per_host, "At most this many on a host")
      .between(1, 1 << 24);
  add_selection(command, "-w,--hosts", request.hosts, "Choose among these hosts");
  command.option("--cpus", request.needs.cpus, "CPUs for each rank").between(1, 1 << 20);
  command.option("--memory", options.memory, "Memory for each rank, such as 4GiB");
  command.option("--gpus", request.needs.gpus, "GPUs for each rank");
  command.option("--format", options.dialect, "Of the hostfile (default: openmpi)")
      .among({"openmpi", "mpich"});

  const auto login = [](const Call& call) {
    client::Client client = connect();
    return mpi_login(client, call.words.front(),
                     fmt::format("{}", fmt::join(std::span{call.words}.subspan(1), " ")));
  };
  program.add(client::mpi_login_command, "", login, Words::needed).hide();
}

}  // namespace isobar::cli

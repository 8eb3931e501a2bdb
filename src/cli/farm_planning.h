#pragma once

#include "cli/grammar.h"
#include "client/farming.h"
#include "deploy/allocations.h"

// What a farm takes from Slurm and from profiles, and what it gives back.
namespace isobar::cli {

struct EngineOptions {
  std::string engine = "grid";
  std::uint32_t allocations = 0;
  std::vector<std::string> slurm;
  bool explains = false;
};
void add_engine_options(Command farm, EngineOptions& options);

/// With `--on slurm`, gets allocations and confines the job to them. Otherwise it gives none.
std::unique_ptr<deploy::Allocations> allocate_for(wire::Job& job, const EngineOptions& options);

/// Prints each host's estimate for the first task, and returns the exit status.
int explain_farm(client::Client& client, client::Farm farm, Output output);

/// Runs the farm with the time and memory that profiles expect of its first tasks, and then refines
/// them by its last.
wire::JobRecord run_modelled_farm(client::Client& client, client::Farm farm,
                                  client::JobWatcher& watcher);

}  // namespace isobar::cli

#pragma once

#include "client/client.h"
#include "formats/rank_files.h"
#include "placement/estimate.h"

// Parallel programs start under Open MPI, which logs in to hosts through their agents.
namespace isobar::client {

struct MpiRequest {
  directory::Selection hosts;
  std::uint32_t ranks = 0;  ///< Zero for every free slot.
  std::uint32_t most_per_host = 0;
  placement::Needs needs;  ///< Of one rank.
};

struct MpiPlan : formats::RankPlan {
  std::string subnet_with_caller;
  std::uint32_t cpus_per_rank = 1;
};

MpiPlan plan_mpi(Client& client, const MpiRequest& request);

/// The hidden command through which mpirun starts its daemons.
inline constexpr const char* mpi_login_command = "mpirun-login";

/// Runs `script` on the host as ssh would, with the host's share of the ranks booked.
int mpi_login(Client& client, std::string host, const std::string& script);

/// The command line of mpirun for that plan. Its settings go into this process's environment,
/// where they give way to the user's own.
std::vector<std::string> prepare_mpirun(const MpiPlan& plan, const std::vector<std::string>& words);

}  // namespace isobar::client

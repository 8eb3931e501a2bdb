#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/random.h"
#include "sim/topology.h"

namespace isobar::sim {

/// What the user asks to simulate on.
struct PlatformChoice {
  static constexpr std::size_t most_hosts = 20'000;

  std::string source = "exponential";  ///< A file, or the name of a generator.
  std::size_t hosts = 0;               ///< Zero for those of the file, up to `usual_hosts`.
  std::size_t usual_hosts = 1000;
  std::size_t sites = 0;  ///< Of a clique, ring or tree. Zero for the square root of the hosts.
  double alpha = 0.2;     ///< Of an exponential network, whose routers have about 1/alpha hosts.
  Bandwidth host_rate = megabits(1000);
  Bandwidth link_rate;  ///< Where no file says. Zero for the source's default.
  std::vector<std::string> simgrid_settings;
};

struct Machine {
  std::string name;
  std::string site;
  double flops = 1e9;  ///< Of each core.
  std::uint32_t cores = 1;
};

/// The hosts that take part, near ones side by side, and the network between them.
struct Platform {
  std::vector<Machine> hosts;
  std::vector<Bandwidth> capacities;  ///< By wire.
  /// None if the path has no route.
  std::function<std::optional<Way>(network::Path)> way;
  std::shared_ptr<const Topology> topology;  ///< Null if SimGrid has loaded the platform itself.
  std::vector<std::string> notes;            ///< What was assumed, for the user to see.
};

/// Throws Error, with the file's name and its fault. SimGrid allows one platform a process and
/// ends the process on some faults, so call this through run_apart().
Platform load_platform(const PlatformChoice& choice, Seed seed);

/// The machines are the topology's hosts, in order.
Platform platform_of(Topology topology, std::vector<Machine> machines);

/// Which of `available` hosts take part, in order. Throws Error if there are too few.
std::vector<HostIndex> choose_hosts(std::size_t available, const PlatformChoice& choice,
                                    Random& random);

}  // namespace isobar::sim

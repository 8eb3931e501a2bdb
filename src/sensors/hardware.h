#pragma once

#include <cstdint>
#include <string>

namespace isobar::sensors {

/// What this process may use, beside what the machine has.
struct Hardware {
  std::uint32_t cores = 0;  ///< Physical ones.
  std::uint32_t machine_cores = 0;
  std::uint32_t numa_nodes = 0;
  std::uint32_t machine_numa_nodes = 0;
  std::uint32_t gpus = 0;
  std::uint32_t machine_gpus = 0;
};

/// Asks hwloc; all zero if it cannot tell. No other thread may be reading the environment.
Hardware find_hardware();

/// The model of this machine's processors, in enough detail to tell its generations apart.
std::string processor_model();

}  // namespace isobar::sensors

#pragma once

#include <cstdint>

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

}  // namespace isobar::sensors

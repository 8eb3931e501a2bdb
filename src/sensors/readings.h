#pragma once

#include <string_view>

#include "os/files.h"
#include "os/processor_time.h"

namespace isobar::sensors {

struct Cpu {
  std::uint32_t count = 0;
  double available = 0;  ///< The share of one core that a new process would get.
  double idle = 0;       ///< In cores.
};

/// Between two readings. With no core to spare, a new process shares with those that are runnable.
Cpu cpu_between(const os::ProcessorUse& before, const os::ProcessorUse& after);

struct Memory {
  Bytes total;
  Bytes free;  ///< Caches that the kernel would give up count as free.
};

/// Reads the text of /proc/meminfo.
Memory parse_memory(std::string_view meminfo);

struct InterfaceBytes {
  Bytes sent;
  Bytes received;
};

/// Reads the text of /proc/net/dev. Zero for an interface that is not in it.
InterfaceBytes parse_interface_bytes(std::string_view net_dev, std::string_view interface);

/// What this account may still write there. Blocks on a dead network file system.
Bytes free_space(const os::path& folder);

}  // namespace isobar::sensors

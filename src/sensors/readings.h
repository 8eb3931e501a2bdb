#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

// What the files of /proc say.
namespace isobar::sensors {

struct Memory {
  Bytes total;
  Bytes free;  ///< Caches that the kernel would give up count as free.
  Bytes swap_total;
  Bytes swap_free;
};
Memory parse_memory(std::string_view meminfo);

/// The share of the last ten seconds in which some task had to wait.
std::optional<double> parse_pressure(std::string_view pressure);

struct InterfaceCounters {
  double sent_bytes = 0;
  double received_bytes = 0;
  double errors = 0;
  double drops = 0;
};
std::optional<InterfaceCounters> parse_interface(std::string_view net_dev, const std::string& name);
std::vector<std::string> interface_names(std::string_view net_dev);

struct DiskCounters {
  double read_bytes = 0;
  double written_bytes = 0;
  Seconds busy{};
};
std::optional<DiskCounters> parse_disk(std::string_view diskstats, unsigned major_number,
                                       unsigned minor_number);

}  // namespace isobar::sensors

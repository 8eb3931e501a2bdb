#pragma once

#include "sensors/journal.h"
#include "sensors/kernel_file.h"
#include "sensors/readings.h"
#include "sensors/traffic_meter.h"

namespace isobar::sensors {

/// Of the agent's own interface.
struct Traffic {
  Bandwidth sending;  ///< What lasts and is not a probe.
  Bandwidth receiving;
  double errors_per_s = 0;
};

/// Follows the agent's own interface, and the first few others that are real devices.
class NetworkSensor {
 public:
  explicit NetworkSensor(const std::string& own_interface,
                         const os::path& net_dev = "/proc/net/dev");
  Traffic read(Instant now, bool is_probing, Journal& journal);

 private:
  struct Interface {
    std::string name;
    std::string sent_series = "net/" + name + "/sent_bps";
    std::string received_series = "net/" + name + "/received_bps";
    std::string errors_series = "net/" + name + "/errors_per_s";
    std::string drops_series = "net/" + name + "/drops_per_s";
    std::optional<InterfaceCounters> counters;
  };

  KernelFile file_;
  std::vector<Interface> interfaces_;  // Our own comes first.
  Instant read_at_;
  TrafficMeter sending_;
  TrafficMeter receiving_;
};

}  // namespace isobar::sensors

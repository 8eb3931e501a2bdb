#include "directory/status.h"

#include <algorithm>
#include <cmath>

namespace isobar::directory {

bool differs_enough(const Status& a, const Status& b) {
  const auto moved = [](Bandwidth x, Bandwidth y) {
    return std::max(x, y) > std::min(x, y) * 1.25 + megabits(0.5);
  };
  return std::abs(a.cpu_available - b.cpu_available) > 0.1 ||
         std::abs(a.idle_cpus - b.idle_cpus) > 0.25 * a.cpus || a.running != b.running ||
         moved(a.sending, b.sending) || moved(a.receiving, b.receiving);
}

std::vector<std::pair<std::string, double>> describe(const Status& status) {
  return {{"cpus", status.cpus},
          {"cpu_available", status.cpu_available},
          {"memory_total_bytes", status.memory_total.count},
          {"memory_free_bytes", status.memory_free.count},
          {"disk_free_bytes", status.disk_free.count},
          {"sending_bps", status.sending.bits_per_second},
          {"receiving_bps", status.receiving.bits_per_second},
          {"running", status.running}};
}

}  // namespace isobar::directory

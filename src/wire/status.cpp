#include "wire/status.h"

#include <algorithm>
#include <cmath>

namespace isobar::wire {

double amount(float value) { return std::isfinite(value) ? std::max(0.0F, value) : 0; }

Status encode(const directory::Status& status) {
  Status message;
  message.set_cpus(status.cpus);
  message.set_cpu_available(static_cast<float>(status.cpu_available));
  message.set_idle_cpus(static_cast<float>(status.idle_cpus));
  message.set_memory_total_bytes(status.memory_total.count);
  message.set_memory_free_bytes(status.memory_free.count);
  message.set_disk_free_bytes(status.disk_free.count);
  message.set_sending_bps(static_cast<float>(status.sending.bits_per_second));
  message.set_receiving_bps(static_cast<float>(status.receiving.bits_per_second));
  message.set_running(status.running);
  return message;
}

directory::Status decode(const Status& message) {
  return {.cpus = message.cpus(),
          .cpu_available = amount(message.cpu_available()),
          .idle_cpus = amount(message.idle_cpus()),
          .memory_total = {message.memory_total_bytes()},
          .memory_free = {message.memory_free_bytes()},
          .disk_free = {message.disk_free_bytes()},
          .sending = {amount(message.sending_bps())},
          .receiving = {amount(message.receiving_bps())},
          .running = message.running()};
}

}  // namespace isobar::wire

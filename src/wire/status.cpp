#include "wire/status.h"

#include <algorithm>
#include <cmath>

namespace isobar::wire {

double amount(float value) { return std::isfinite(value) ? std::max(0.0F, value) : 0; }

namespace {
/// Without the stray digits that a float gains as a double.
double plain_amount(float value) { return std::round(amount(value) * 1e4) / 1e4; }
}  // namespace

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
  message.set_machine_memory_bytes(status.machine_memory.count);
  message.set_swap_total_bytes(status.swap_total.count);
  message.set_swap_free_bytes(status.swap_free.count);
  message.set_disk_total_bytes(status.disk_total.count);
  message.set_disk_read_speed_bps(static_cast<float>(status.disk_read_speed.bits_per_second));
  message.set_disk_write_speed_bps(static_cast<float>(status.disk_write_speed.bits_per_second));
  for (const auto& [name, field] : directory::status_details)
    message.add_details(static_cast<float>(status.*field));
  for (const auto& [name, value] : status.metrics) {
    Metric& metric = *message.add_metrics();
    metric.set_name(name);
    metric.set_value(value);
  }
  return message;
}

directory::Status decode(const Status& message) {
  directory::Status status{.cpus = message.cpus(),
                           .cpu_available = plain_amount(message.cpu_available()),
                           .idle_cpus = plain_amount(message.idle_cpus()),
                           .memory_total = {message.memory_total_bytes()},
                           .memory_free = {message.memory_free_bytes()},
                           .disk_free = {message.disk_free_bytes()},
                           .sending = {amount(message.sending_bps())},
                           .receiving = {amount(message.receiving_bps())},
                           .running = message.running(),
                           .machine_memory = {message.machine_memory_bytes()},
                           .swap_total = {message.swap_total_bytes()},
                           .swap_free = {message.swap_free_bytes()},
                           .disk_total = {message.disk_total_bytes()},
                           .disk_read_speed = {amount(message.disk_read_speed_bps())},
                           .disk_write_speed = {amount(message.disk_write_speed_bps())}};
  for (int i = 0; i < std::min<int>(message.details_size(), directory::status_details.size()); ++i)
    status.*directory::status_details.at(i).field = plain_amount(message.details(i));
  for (const Metric& metric : message.metrics()) {
    if (status.metrics.size() == directory::most_metrics) break;
    if (directory::is_metric_name(metric.name()) && std::isfinite(metric.value()))
      status.metrics.emplace_back(metric.name(), metric.value());
  }
  return status;
}

}  // namespace isobar::wire

#include "sensors/readings.h"

#include <algorithm>

#include "base/text.h"

namespace isobar::sensors {
namespace {

/// The number in a column of the line `label: 1 2 3`.
std::uint64_t labelled(std::string_view text, std::string_view label, std::size_t column) {
  for (const std::string_view line : split(text, '\n')) {
    const auto colon = line.find(':');
    if (colon == std::string_view::npos || trim(line.substr(0, colon)) != label) continue;
    const std::vector<std::string_view> fields = words(line.substr(colon + 1));
    return column < fields.size() ? parse_number<std::uint64_t>(fields[column]).value_or(0) : 0;
  }
  return 0;
}

}  // namespace

Cpu cpu_between(const os::ProcessorUse& before, const os::ProcessorUse& after) {
  const double cores = std::max(1U, after.usable_count);
  const double ticks = after.usable.total - before.usable.total;
  const double idle_ticks = after.usable.idle - before.usable.idle;
  const double idle = ticks > 0 ? std::clamp(cores * idle_ticks / ticks, 0.0, cores) : cores;

  // The kernel counts runnable tasks for the whole machine; ours are those on our busy cores.
  const double machine_busy =
      after.machine.total - before.machine.total - (after.machine.idle - before.machine.idle);
  const double our_part =
      machine_busy > 0 ? std::clamp((ticks - idle_ticks) / machine_busy, 0.0, 1.0) : 0;
  const double rivals = std::max(cores - idle, (after.runnable - 1.0) * our_part);
  return {.count = after.usable_count,
          .available = std::min(1.0, std::max(idle, cores / (rivals + 1))),
          .idle = idle};
}

Memory parse_memory(std::string_view meminfo) {
  return {.total = {labelled(meminfo, "MemTotal", 0) * 1024},
          .free = {labelled(meminfo, "MemAvailable", 0) * 1024}};
}

InterfaceBytes parse_interface_bytes(std::string_view net_dev, std::string_view interface) {
  return {.sent = {labelled(net_dev, interface, 8)}, .received = {labelled(net_dev, interface, 0)}};
}

Bytes free_space(const os::path& folder) {
  std::error_code failed;
  const std::filesystem::space_info space = std::filesystem::space(folder, failed);
  return {failed ? 0 : space.available};
}

}  // namespace isobar::sensors

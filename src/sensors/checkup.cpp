#include "sensors/checkup.h"

#include <algorithm>
#include <ctime>

#include <fmt/format.h>
#include <sys/timex.h>

#include "base/text.h"
#include "os/machine.h"
#include "os/processor_time.h"
#include "sensors/disk_sensor.h"
#include "sensors/kernel_file.h"

namespace isobar::sensors {

std::string read_tcp_sysctls() {
  std::string text;
  for (const std::string_view name : tuning::linux_sysctls) {
    KernelFile file{fmt::format("/proc/sys/{}", fmt::join(split(name, '.'), "/"))};
    if (const std::string_view value = trim(file.read()); !value.empty())
      text += fmt::format("{} = {}\n", name, value);
  }
  return text;
}

tuning::Pcie read_pcie(const std::string& interface, const os::path& devices) {
  const auto number = [&](const char* name) {
    return number_at(KernelFile{devices / interface / "device" / name}.read()).value_or(0);
  };
  const double transfers = number("current_link_speed");
  if (transfers <= 0) return {};
  return {transfers, static_cast<unsigned>(number("current_link_width")), number("max_link_speed"),
          static_cast<unsigned>(number("max_link_width"))};
}

InterfaceCounters read_interface(const std::string& interface) {
  return parse_interface(KernelFile{"/proc/net/dev"}.read(), interface)
      .value_or(InterfaceCounters{});
}

std::optional<Seconds> clock_error() {
  timex clock{};
  const int state = ::adjtimex(&clock);
  if (state < 0 || state == TIME_ERROR) return std::nullopt;
  return std::chrono::microseconds{clock.maxerror};
}

std::string boot_id() { return std::string{KernelFile{"/proc/sys/kernel/random/boot_id"}.read()}; }

Seconds process_processor_time() {
  return Seconds{static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
}

double measure_processor_share() {
  constexpr Seconds spin = 300ms;  // Three periods of a control group's quota.
  const Instant start = os::now();
  const Seconds before = os::thread_processor_time();
  while (os::now() < start + spin) {
  }
  return std::min(1.0, (os::thread_processor_time() - before) / (os::now() - start));
}

std::optional<Bandwidth> measure_disk(const os::path& folder, bool writes, Bandwidth enough,
                                      const std::stop_token& stop) {
  constexpr Seconds patience = 15s;
  constexpr Seconds believable = 3s;
  Bytes size = std::clamp(enough * Seconds{0.25}, Bytes{4 << 20}, Bytes{32 << 20});
  std::optional<Bandwidth> best;
  const Instant start = os::now();
  for (int round = 0; round < 3 && os::now() < start + believable && !(best >= enough); ++round) {
    Background<std::optional<DiskSpeeds>> test;
    test.start(os::now(), [folder, size] { return test_disk(folder, size); });
    std::optional<std::optional<DiskSpeeds>> speeds;
    while (!speeds && os::now() < start + patience && !stop.stop_requested())
      speeds = test.take(100ms);
    // A test that hangs gives a bound on writing, which comes first, and says nothing of reading.
    if (!speeds) return best || !writes ? best : size / patience;
    const std::optional<DiskSpeeds> found = *speeds;
    if (!found) return best;
    best = std::max(best.value_or(Bandwidth{}), writes ? found->write : found->read);
    size = std::min(Bytes{2 * size.count}, Bytes{64 << 20});
  }
  return best;
}

}  // namespace isobar::sensors

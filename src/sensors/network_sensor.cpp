#include "sensors/network_sensor.h"

#include <utility>

namespace isobar::sensors {
namespace {
constexpr std::size_t most_interfaces = 8;
}

NetworkSensor::NetworkSensor(const std::string& own_interface, const os::path& net_dev)
    : file_{net_dev}, interfaces_{{own_interface}} {
  for (const std::string& name : interface_names(file_.read())) {
    std::error_code unknown;
    const bool is_real = std::filesystem::exists("/sys/class/net/" + name + "/device", unknown);
    if (is_real && name != own_interface && interfaces_.size() < most_interfaces)
      interfaces_.push_back({name});
  }
}

Traffic NetworkSensor::read(Instant now, bool is_probing, Journal& journal) {
  const std::string_view text = file_.read();
  const Seconds time = now - std::exchange(read_at_, now);
  const Interface& own = interfaces_.front();
  Traffic traffic;
  for (Interface& interface : interfaces_) {
    const std::optional<InterfaceCounters> after = parse_interface(text, interface.name);
    const std::optional<InterfaceCounters> before = std::exchange(interface.counters, after);
    // One that was never used is unplugged.
    if (!before || !after || after->sent_bytes + after->received_bytes == 0) continue;
    const auto add_rate = [&](const std::string& series, double InterfaceCounters::* counter,
                              double scale) {
      const double rise = (*after).*counter - (*before).*counter;
      return rise < 0
                 ? 0
                 : journal.add(series, scale * rise / time.count());  // It may have been reset.
    };
    add_rate(interface.sent_series, &InterfaceCounters::sent_bytes, 8);
    add_rate(interface.received_series, &InterfaceCounters::received_bytes, 8);
    add_rate(interface.drops_series, &InterfaceCounters::drops, 1);
    const double errors = add_rate(interface.errors_series, &InterfaceCounters::errors, 1);
    if (&interface == &own) traffic.errors_per_s = errors;
  }

  const auto lasting = [&](TrafficMeter& meter, double counter) {
    is_probing ? meter.skip() : meter.read({static_cast<std::uint64_t>(counter)}, now);
    // Loopback carries every agent of the machine, and the agents' own chatter is not worth a
    // mention.
    return own.name != "lo" && meter.lasting() > megabits(0.2) ? meter.lasting() : Bandwidth{};
  };
  const InterfaceCounters counters = own.counters.value_or(InterfaceCounters{});
  traffic.sending = lasting(sending_, counters.sent_bytes);
  traffic.receiving = lasting(receiving_, counters.received_bytes);
  return traffic;
}

}  // namespace isobar::sensors

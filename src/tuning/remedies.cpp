#include "tuning/remedies.h"

#include <algorithm>

#include <fmt/format.h>

namespace isobar::tuning {

std::vector<Remedy> wider_buffers(const HostFacts& sender, const HostFacts& receiver,
                                  Bandwidth rate, Seconds round_trip) {
  // Twice the product keeps the link full through a loss, and on a LAN the hosts' own delays count.
  const Bytes window = rate * (2 * std::max<Seconds>(round_trip, 1ms));
  std::vector<Remedy> remedies;
  const auto add = [&](const HostFacts& host, const char* side, std::vector<std::string> commands) {
    if (commands.empty()) return;
    remedies.push_back({.kind = "sysctl",
                        .advice = fmt::format("Let {} buffers grow on {}", side, host.name),
                        .host = host.name,
                        .commands = std::move(commands),
                        .predicted = rate});
  };
  if (receiver.tcp) add(receiver, "receive", widen_receiving(*receiver.tcp, window));
  if (sender.tcp) add(sender, "send", widen_sending(*sender.tcp, window));
  return remedies;
}

std::optional<Bytes> window_between(const HostFacts& sender, const HostFacts& receiver) {
  std::optional<Bytes> window;
  if (sender.tcp) window = sender.tcp->send_window();
  if (receiver.tcp) {
    const Bytes taken = receiver.tcp->receive_window();
    window = std::min(window.value_or(taken), taken);
  }
  return window;
}

Remedy switch_to_bbr(const HostFacts& sender) {
  Remedy remedy{.kind = "congestion",
                .advice = "Send with BBR, which does not slow down for every lost packet",
                .host = sender.name};
  if (sender.tcp && std::ranges::count(sender.tcp->available, "bbr") == 0)
    remedy.commands.emplace_back("modprobe tcp_bbr");
  remedy.commands.emplace_back("sysctl -w net.ipv4.tcp_congestion_control=bbr");
  return remedy;
}

Remedy find_the_loss() {
  return {.kind = "repair",
          .advice = "Find the cable, optic, radio or filter on the way that drops packets"};
}

Remedy reseat_card(const HostFacts& host) {
  return {.kind = "pcie",
          .advice = fmt::format("Move the card of {} in {} to a wider or faster PCIe slot",
                                host.interface, host.name),
          .host = host.name};
}

std::string describe_slot(const HostFacts& host) {
  const Pcie& slot = host.pcie;
  return fmt::format("the {} card of {} has PCIe x{} at {:g} GT/s (of x{} at {:g}), good for {}",
                     isobar::to_string(host.rated), host.name, slot.lanes, slot.transfers,
                     slot.most_lanes, slot.most_transfers, isobar::to_string(slot.rate()));
}

}  // namespace isobar::tuning

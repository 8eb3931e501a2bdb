#include "tuning/tcp_settings.h"

#include <algorithm>
#include <bit>
#include <map>
#include <span>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace isobar::tuning {
namespace {

constexpr Bytes unscaled_window{65535};
constexpr std::uint64_t largest_buffer = 2147483647;
constexpr std::uint64_t least_advised_buffer = 4 << 20;
// Linux charges its own bookkeeping to the buffers.
constexpr double receive_share = 0.5;
constexpr double send_share = 0.75;

class Sysctls {
 public:
  explicit Sysctls(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      const std::size_t mark = line.find_first_of("=:");
      if (mark != std::string_view::npos)
        values_[trim(line.substr(0, mark))] = trim(line.substr(mark + 1));
    }
  }

  bool has(std::string_view name) const { return values_.contains(name); }
  std::string_view text(std::string_view name) const { return has(name) ? values_.at(name) : ""; }

  std::uint64_t number(std::string_view name, std::uint64_t fallback, std::size_t place = 0) const {
    if (!has(name)) return fallback;
    const std::vector<std::string_view> parts = words(text(name));
    if (const auto value =
            place < parts.size() ? parse_number<std::uint32_t>(parts[place]) : std::nullopt)
      return *value;
    throw Error{ErrorCode::bad_input, fmt::format("{} is {}", name, quoted(text(name))),
                "save the output of `sysctl -a` unchanged"};
  }

  TcpSettings::Sizes sizes(std::string_view name) const {
    return {{{number(name, 0, 0)}, {number(name, 0, 1)}, {number(name, 0, 2)}}};
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

struct BsdNames {
  std::string_view receive;
  std::string_view send;
};

BsdNames names_on(System system) {
  if (system == System::macos) return {"net.inet.tcp.autorcvbufmax", "net.inet.tcp.autosndbufmax"};
  return {"net.inet.tcp.recvbuf_max", "net.inet.tcp.sendbuf_max"};
}

TcpSettings read_bsd(const Sysctls& all, System system) {
  const Bytes most{all.number("kern.ipc.maxsockbuf", 0)};
  return {.system = system,
          .receive = {{{}, {}, {all.number(names_on(system).receive, 0)}}},
          .send = {{{}, {}, {all.number(names_on(system).send, 0)}}},
          .most_receive = most,
          .most_send = most,
          .congestion = "cubic"};
}

Bytes share_of(const TcpSettings& settings, Bytes buffer, double share) {
  const bool is_charged = settings.system == System::linux_kernel;
  const Bytes window{static_cast<std::uint64_t>(buffer.bits() / 8 * (is_charged ? share : 1))};
  return settings.scales_windows ? window : std::min(window, unscaled_window);
}

std::vector<std::string> widen(const TcpSettings& settings, const TcpSettings::Sizes& sizes,
                               std::string_view linux_name, std::string_view bsd_name, Bytes window,
                               double share) {
  std::vector<std::string> commands;
  if (!settings.scales_windows && window > unscaled_window)
    commands.emplace_back("sysctl -w net.ipv4.tcp_window_scaling=1");
  const auto needed = static_cast<std::uint64_t>(window.bits() / 8 / share);
  if (sizes[2].count >= needed) return commands;
  const std::uint64_t size = std::clamp(std::bit_ceil(std::min(needed, largest_buffer)),
                                        least_advised_buffer, largest_buffer);
  if (settings.system == System::linux_kernel) {
    commands.push_back(
        fmt::format("sysctl -w {}=\"{} {} {}\"", linux_name, sizes[0].count, sizes[1].count, size));
    return commands;
  }
  if (settings.most_receive.count < 2 * size)
    commands.push_back(fmt::format("sysctl -w kern.ipc.maxsockbuf={}", 2 * size));
  commands.push_back(fmt::format("sysctl -w {}={}", bsd_name, size));
  return commands;
}

}  // namespace

const std::array<std::string_view, 10> linux_sysctls{"net.ipv4.tcp_rmem",
                                                     "net.ipv4.tcp_wmem",
                                                     "net.core.rmem_max",
                                                     "net.core.wmem_max",
                                                     "net.ipv4.tcp_moderate_rcvbuf",
                                                     "net.ipv4.tcp_window_scaling",
                                                     "net.ipv4.tcp_mtu_probing",
                                                     "net.ipv4.tcp_congestion_control",
                                                     "net.ipv4.tcp_available_congestion_control",
                                                     "net.core.netdev_max_backlog"};

Bytes TcpSettings::receive_window() const {
  return share_of(*this, receive[grows_buffers ? 2 : 1], receive_share);
}

Bytes TcpSettings::send_window() const { return share_of(*this, send[2], send_share); }

TcpSettings parse_sysctls(std::string_view text) {
  const Sysctls all{text};
  for (const System system : {System::macos, System::freebsd}) {
    if (all.has(names_on(system).receive) && all.has(names_on(system).send))
      return read_bsd(all, system);
  }
  for (const std::string_view name : std::span{linux_sysctls}.first(2)) {
    if (!all.has(name)) {
      throw Error{ErrorCode::bad_input, fmt::format("it does not give {}", name),
                  "save all of `sysctl -a`, from Linux, macOS or FreeBSD"};
    }
  }
  const auto& [receive, send, most_receive, most_send, grows, scales, probes, congestion, available,
               backlog] = linux_sysctls;
  TcpSettings settings{.receive = all.sizes(receive),
                       .send = all.sizes(send),
                       .most_receive = {all.number(most_receive, 0)},
                       .most_send = {all.number(most_send, 0)},
                       .grows_buffers = all.number(grows, 1) != 0,
                       .scales_windows = all.number(scales, 1) != 0,
                       .probes_mtu = all.number(probes, 0) != 0,
                       .congestion = printable(all.text(congestion)),
                       .backlog = static_cast<std::uint32_t>(all.number(backlog, 0))};
  for (const std::string_view name : words(all.text(available)))
    settings.available.push_back(printable(name));
  return settings;
}

std::vector<std::string> widen_receiving(const TcpSettings& settings, Bytes window) {
  std::vector<std::string> commands =
      widen(settings, settings.receive, "net.ipv4.tcp_rmem", names_on(settings.system).receive,
            window, receive_share);
  if (!settings.grows_buffers && settings.receive_window() < window)
    commands.emplace_back("sysctl -w net.ipv4.tcp_moderate_rcvbuf=1");
  return commands;
}

std::vector<std::string> widen_sending(const TcpSettings& settings, Bytes window) {
  return widen(settings, settings.send, "net.ipv4.tcp_wmem", names_on(settings.system).send, window,
               send_share);
}

}  // namespace isobar::tuning

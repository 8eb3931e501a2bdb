#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace isobar::tuning {

enum class System : std::uint8_t { linux_kernel, macos, freebsd };

/// What a host's sysctls say of TCP.
struct TcpSettings {
  /// The least, the first and the largest size of a connection's buffer.
  using Sizes = std::array<Bytes, 3>;

  System system = System::linux_kernel;
  Sizes receive{};
  Sizes send{};
  Bytes most_receive;  ///< That a program may ask for.
  Bytes most_send;
  bool grows_buffers = true;
  bool scales_windows = true;
  bool probes_mtu = false;
  std::string congestion;
  std::vector<std::string> available;  ///< Congestion controls.
  std::uint32_t backlog = 0;

  /// How much data the buffers let a connection have on its way.
  Bytes receive_window() const;
  Bytes send_window() const;
};

/// The names of those that matter on Linux.
extern const std::array<std::string_view, 10> linux_sysctls;

/// Reads what `sysctl -a` prints. Throws Error if it has no sizes of TCP buffers, or a wrong one.
TcpSettings parse_sysctls(std::string_view text);

/// The commands after which a connection can have `window` on its way. None if it already can.
std::vector<std::string> widen_receiving(const TcpSettings& settings, Bytes window);
std::vector<std::string> widen_sending(const TcpSettings& settings, Bytes window);

}  // namespace isobar::tuning

#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "os/address.h"

// Pings and their echoes: 24 bytes each way, alike over UDP and TCP.
namespace isobar::probes {

/// Since the epoch, on the clock that the kernel stamps packets with.
using Stamp = std::chrono::nanoseconds;
Stamp stamp_now();

inline constexpr std::size_t echo_size = 24;

struct Echo {
  std::uint32_t serial = 0;
  std::uint32_t pings_seen = 0;  ///< By the responder, so that loss can be told by direction.
  Stamp received{};
  Stamp answered{};
};

/// A ping is echoed. A datagram, which opens like one, is only tallied under its sender's number.
struct Ping {
  std::uint32_t serial = 0;
  std::optional<std::uint32_t> datagram_from;
};

std::string make_ping(std::string_view tag, std::uint32_t serial,
                      std::optional<std::uint32_t> datagram_from = std::nullopt);
/// None unless it opens with `tag`.
std::optional<Ping> read_ping(std::string_view bytes, std::string_view tag);
std::string encode(const Echo& echo);
Echo decode_echo(std::string_view bytes);

/// Asks for time stamps and, on TCP, for small messages to leave at once.
void tune_for_echoes(int socket);

struct Arrival {
  std::string bytes;
  Stamp time{};
  os::Address sender;
};

/// Takes whole messages off a non-blocking socket.
class EchoReader {
 public:
  explicit EchoReader(bool is_stream) : is_stream_{is_stream} {}
  std::optional<Arrival> read(int socket);
  bool has_ended() const { return has_ended_; }

 private:
  bool is_stream_;
  bool has_ended_ = false;
  std::string partial_;
};

}  // namespace isobar::probes

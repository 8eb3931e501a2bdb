#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/key_id.h"

namespace isobar::probes {

/// What a plain TCP connection to the agent's port is for. TLS opens with another byte.
enum class Purpose : char {
  flow = 'F',
  counted_flow = 'C',  ///< Its receiver keeps sending back how much it has, as 8 bytes.
  echo = 'E',
};

/// Admits plain probe traffic to one host during one session. It is derived from the session's
/// secret, which only ever travels over TLS.
class Ticket {
 public:
  static constexpr std::size_t tag_size = 16;
  static constexpr std::size_t hello_size = 32;

  Ticket(std::string_view secret, const HostId& host);

  /// Opens each ping.
  const std::string& tag() const { return tag_; }
  /// Opens a connection. Each is different, and good only once.
  std::string hello(Purpose purpose) const;
  bool is_genuine(std::string_view hello) const;

 private:
  std::string key_;
  std::string tag_;
};

}  // namespace isobar::probes

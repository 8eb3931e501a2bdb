#pragma once

#include <optional>
#include <stop_token>

#include "os/address.h"
#include "probes/ticket.h"

namespace isobar::probes {

struct PathMtu {
  Bytes largest;   ///< Zero if nothing got through.
  Bytes believed;  ///< By this kernel. It is larger where packets vanish without an ICMP message.
  std::optional<Seconds> connect_time;
  Bytes sent;
};

/// Sends single TCP segments of chosen sizes, each on a connection of its own, and sees which are
/// acknowledged. So it works where UDP is blocked, and ends within a few rounds whatever vanishes.
PathMtu find_path_mtu(const os::Address& to, const Ticket& ticket, Seconds round_trip,
                      const std::stop_token& stop);

}  // namespace isobar::probes

#pragma once

#include <map>

#include "transport/dial.h"

namespace isobar::transfer {

using transport::Task;

/// A lane's label is its hop's ticket, then its number, then how many lanes the hop has.
inline constexpr std::size_t hop_ticket_size = transport::ticket_size - 2;

/// Where connections wait for the copy that they belong to, since either may come first.
class Arrivals {
 public:
  struct Arrival {
    os::Fd socket;
    std::size_t lanes = 0;
  };

  /// Returns once the socket is taken, or drops it at the deadline.
  Task<> park(std::string label, os::Fd socket, Instant deadline);
  /// Throws Error at the deadline.
  Task<Arrival> take(std::string ticket, std::size_t lane, Instant deadline);

 private:
  std::map<std::string, Arrival> parked_;  // By ticket and number.
  transport::Event changed_;
};

}  // namespace isobar::transfer

#pragma once

#include <stop_token>
#include <vector>

#include "probes/echo.h"
#include "probes/ticket.h"

namespace isobar::probes {

struct DatagramPlan {
  os::Address to;
  Ticket ticket;
  std::uint32_t sender = 0;
  Bandwidth rate;
  Seconds length{};
  Bytes size;
};

/// Sends UDP at an even pace. Returns how many it offered, with those that its own host dropped.
std::uint32_t send_datagrams(const DatagramPlan& plan, const std::stop_token& stop);

/// The datagrams that have come from one sender.
class Tally {
 public:
  void add(std::uint32_t serial, Stamp time);

  std::uint32_t arrived() const { return arrived_; }
  std::uint32_t overtaken() const { return overtaken_; }
  /// Without the start, in which a token bucket lets more through.
  double per_second() const;

 private:
  struct Mark {
    Stamp time;
    std::uint32_t arrived;
  };

  std::uint32_t arrived_ = 0;
  std::uint32_t overtaken_ = 0;
  std::uint32_t highest_ = 0;
  std::vector<Mark> marks_;
};

}  // namespace isobar::probes

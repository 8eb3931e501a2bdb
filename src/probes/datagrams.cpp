#include "probes/datagrams.h"

#include <algorithm>

#include "os/poll.h"

namespace isobar::probes {

std::uint32_t send_datagrams(const DatagramPlan& plan, const std::stop_token& stop) {
  constexpr Seconds shortest_nap = 200us;
  const os::Fd socket = os::make_socket(plan.to.family(), SOCK_DGRAM);
  if (!os::start_connect(socket.get(), plan.to)) throw os::last_error("send UDP");
  // Random, so that no link can compress it.
  std::string datagram(std::max<std::size_t>(plan.size.count, echo_size), 0);
  Random random{os::random_seed()};
  for (char& byte : datagram) byte = static_cast<char>(random.below(256));
  const Seconds gap = plan.size / plan.rate;
  const Instant start = os::now();
  std::uint32_t offered = 0;
  for (Instant now = start; now < start + plan.length && !stop.stop_requested(); now = os::now()) {
    if (const Instant due = start + gap * offered; due > now) {
      os::poll_until({}, std::clamp<Instant>(due, now + shortest_nap, now + 100ms));
      continue;
    }
    datagram.replace(0, echo_size, make_ping(plan.ticket.tag(), offered++, plan.sender));
    ::send(socket.get(), datagram.data(), datagram.size(), 0);
  }
  return offered;
}

void Tally::add(std::uint32_t serial, Stamp time) {
  constexpr std::size_t most_marks = 16'384;
  ++arrived_;
  if (serial < highest_) ++overtaken_;
  highest_ = std::max(highest_, serial);
  if (marks_.empty() || (time >= marks_.back().time + 5ms && marks_.size() < most_marks))
    marks_.push_back({time, arrived_});
}

double Tally::per_second() const {
  if (marks_.size() < 2) return 0;
  const Mark& first = marks_[marks_.size() / 3];
  return (marks_.back().arrived - first.arrived) / Seconds{marks_.back().time - first.time}.count();
}

}  // namespace isobar::probes

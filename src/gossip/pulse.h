#pragma once

#include <array>
#include <optional>

#include "directory/host.h"

namespace isobar::gossip {

/// Learns how late this host's heartbeats may be, so that it can tell those who wait for them.
class Pulse {
 public:
  /// Whether this heartbeat should ask for an answer.
  [[nodiscard]] bool wants_ping(Instant now) const;
  void on_ping(Instant now) { pinged_ = now; }
  void on_pong(Instant now);
  /// Starts again, for another watcher.
  void forget_round_trip();
  void on_stall(Seconds stall, Instant now);

  /// The record with what it has learnt. None if that is too like what it had to be news.
  std::optional<directory::HostRecord> amended(const directory::HostRecord& record,
                                               Instant now) const;

 private:
  std::optional<Instant> pinged_;
  Instant measured_;
  std::array<Seconds, 2> round_trips_{};  // The first of all may include making a connection.
  Seconds stall_{};
  Instant stalled_;
};

}  // namespace isobar::gossip

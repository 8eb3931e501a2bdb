#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "os/address.h"
#include "probes/goodput.h"
#include "probes/ticket.h"

namespace isobar::probes {

/// Too little to keep a processor busy.
inline constexpr Bandwidth cheap_rate = megabits(500);

struct FlowPlan {
  os::Address to;
  Ticket ticket;
  Bandwidth pace = Bandwidth::unlimited();
  Bytes allowance;
  std::vector<os::Fd> lines;  ///< One for each stream, where `to` cannot be dialled.
  /// Set if a relay takes the bytes in first, so that only the receiver can tell what has come.
  std::optional<Seconds> relayed_round_trip;
};

struct SendPlan {
  std::vector<FlowPlan> flows;
  Instant start;
  Seconds shortest{};
  Seconds longest{};  ///< It stops between the two, once the sum of its flows is steady.
  Seconds window{};
  unsigned streams = 1;
  bool plain_tcp = false;  ///< Keep the system's congestion control, as other programs do.
};

struct SentFlow {
  Bytes sent;
  bool was_cut_short = false;
  bool has_failed = false;
  bool receiver_was_busy = false;
};

struct SendResult {
  std::vector<Curve> curves;  ///< All at the same times, counted from the start.
  std::vector<SentFlow> flows;
  bool sender_was_busy = false;
  bool wants_streams = false;
  Seconds queue{};  ///< What the flows leave behind in the network, as time to drain.
};

/// Sends TCP flows and records their progress. Blocks, and uses up the plan's lines.
SendResult send_flows(SendPlan& plan, const std::stop_token& stop);

}  // namespace isobar::probes

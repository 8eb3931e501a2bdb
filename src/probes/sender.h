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
  std::string congestion;  ///< Overrides that, where the account may use it.
  Bytes buffer;            ///< These two are the kernel's choice if zero.
  Bytes segment;
};

struct SentFlow {
  Bytes sent;
  bool was_cut_short = false;
  bool has_failed = false;
  bool receiver_was_busy = false;
};

/// What the kernel saw of all the streams together. Shares of time are those of the last window.
struct TcpDetails {
  std::vector<double> stream_shares;
  std::string congestion;
  Seconds round_trip{};  ///< The median.
  double held_by_receiver = 0;
  double held_by_sender = 0;
  std::uint64_t segments = 0;
  std::uint64_t lost_segments = 0;
};

struct SendResult {
  std::vector<Curve> curves;  ///< All at the same times, counted from the start.
  std::vector<SentFlow> flows;
  bool sender_was_busy = false;
  bool wants_streams = false;
  Seconds queue{};  ///< What the flows leave behind in the network, as time to drain.
  TcpDetails details;
};

/// Sends TCP flows and records their progress. Blocks, and uses up the plan's lines.
SendResult send_flows(SendPlan& plan, const std::stop_token& stop);

}  // namespace isobar::probes

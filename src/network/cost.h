#pragma once

#include <optional>
#include <span>
#include <vector>

#include "network/calendar.h"
#include "network/cross_traffic.h"
#include "network/router.h"

namespace isobar::network {

struct Transfer {
  Path path;
  Bytes size;
  Bandwidth ceiling = Bandwidth::unlimited();
};

struct TransferCost {
  Seconds duration{};
  Seconds low{};  ///< With `high`, the range that should hold nine times in ten.
  Seconds high{};
  std::optional<LinkIndex> limit;  ///< The link that holds it back the longest.
  bool shares_limit = false;       ///< Something else competes for that link.
};

/// Reservations, as they stand to transfers that start at `now`.
struct Reserved {
  std::vector<std::pair<Path, Slot>> slots;
  WallTime now;

  Calendar calendar(const Map& map) const;
};

/// How long slow start takes to reach `rate`.
Seconds slow_start_time(Bandwidth rate, Seconds round_trip);

/// Predicts transfers, each between two hosts, that start together. Sends nothing.
///
/// Flows share links max-min fairly, or by the habits on the map, and speed up as others end. Each
/// then pays for its handshake and slow start. `traffic` is empty or has one entry per host; what
/// it adds to the traffic seen during the survey competes as one more flow. They keep to what
/// reservations leave. Throws Error for a path that was never mapped.
std::vector<TransferCost> predict(const Map& map, std::span<const Transfer> transfers,
                                  std::span<const HostTraffic> traffic = {},
                                  const Reserved& reserved = {});

/// The cost of the transfer that ends last, with the range in which the last one should end.
TransferCost last_to_finish(std::span<const TransferCost> costs);

}  // namespace isobar::network

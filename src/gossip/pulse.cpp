#include "gossip/pulse.h"

#include <algorithm>
#include <utility>

namespace isobar::gossip {
namespace {

constexpr Seconds ping_period = 15s;
constexpr Seconds least_round_trip = 1ms;
constexpr Seconds longest_round_trip = 5s;
constexpr Seconds least_stall = 200ms;
// After a longer one the host was rightly listed as dead: it was suspended, not busy.
constexpr Seconds longest_stall = 2s;
constexpr Seconds stall_memory = 5min;

}  // namespace

bool Pulse::wants_ping(Instant now) const {
  if (pinged_) return now - *pinged_ > longest_round_trip;
  return round_trips_.back() == 0s || now - measured_ > ping_period;
}

void Pulse::on_pong(Instant now) {
  if (const auto sent = std::exchange(pinged_, std::nullopt)) {
    round_trips_ = {std::clamp<Seconds>(now - *sent, least_round_trip, longest_round_trip),
                    round_trips_.front()};
    measured_ = now;
  }
}

void Pulse::forget_round_trip() {
  pinged_.reset();
  round_trips_ = {};
}

void Pulse::on_stall(Seconds stall, Instant now) {
  if (stall < least_stall || stall > longest_stall) return;
  stall_ = std::max(stall, now - stalled_ < stall_memory ? stall_ : Seconds{});
  stalled_ = now;
}

std::optional<directory::HostRecord> Pulse::amended(const directory::HostRecord& record,
                                                    Instant now) const {
  const Seconds round_trip = std::ranges::min(round_trips_);
  const Seconds stall = now - stalled_ < stall_memory ? stall_ : Seconds{};
  const auto differs = [](Seconds fresh, Seconds old) {
    return fresh > 1.5 * old + 20ms || fresh < old / 3 - 20ms;
  };
  const bool has_moved =
      round_trip > 0s && (record.round_trip == 0s || differs(round_trip, record.round_trip));
  if (!has_moved && !differs(stall, record.stall)) return std::nullopt;
  directory::HostRecord fresh = record;
  if (round_trip > 0s) fresh.round_trip = round_trip;
  fresh.stall = stall;
  return fresh;
}

}  // namespace isobar::gossip

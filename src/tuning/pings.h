#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/units.h"

namespace isobar::tuning {

/// An answered ping. Both delays hold the offset between the two clocks, with opposite signs.
struct EchoedPing {
  std::uint32_t number = 0;  ///< In the order of sending, from zero.
  std::uint32_t seen = 0;    ///< How many the far end had got by then.
  Seconds there{};
  Seconds back{};
};

struct OneWay {
  Seconds delay{};
  Seconds jitter{};  ///< The mean difference between the delays of successive pings.
  double loss = 0;
  double reordering = 0;  ///< The share that was overtaken.
};

struct PingSummary {
  std::uint32_t count = 0;
  Seconds round_trip{};  ///< The least.
  Seconds median_round_trip{};
  Seconds uncertainty{};  ///< Of either one-way delay, each way from it.
  OneWay there;
  OneWay back;
  Seconds queue{};  ///< On the way there: the median delay over the least.
  Seconds swell{};  ///< From its first decile to its last.
};

/// `echoes` are in the order in which they came back. `clock_error` bounds the offset between the
/// clocks; with none, all that is known of a one-way delay is that it lies within the round trip.
PingSummary summarise(std::uint32_t sent, std::span<const EchoedPing> echoes,
                      std::optional<Seconds> clock_error);

}  // namespace isobar::tuning

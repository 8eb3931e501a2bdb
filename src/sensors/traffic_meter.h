#pragma once

#include <algorithm>
#include <deque>
#include <optional>

#include "base/units.h"

namespace isobar::sensors {

/// Finds the traffic that is likely to go on: the least rate of the last twenty readings. A burst
/// says little about the next minute, so it does not count.
class TrafficMeter {
 public:
  void read(Bytes counter, Instant now) {
    if (last_ && counter >= last_->counter && now > last_->time) {
      rates_.pop_front();
      rates_.push_back(Bytes{counter.count - last_->counter.count} / (now - last_->time));
    }
    last_ = {counter, now};
  }

  /// Leaves out the time since the last reading, as when our own probes ran.
  void skip() { last_.reset(); }

  Bandwidth lasting() const { return std::ranges::min(rates_); }

 private:
  struct Reading {
    Bytes counter;
    Instant time;
  };
  std::optional<Reading> last_;
  std::deque<Bandwidth> rates_ = std::deque<Bandwidth>(20);
};

}  // namespace isobar::sensors

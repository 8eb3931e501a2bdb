#pragma once

#include <optional>
#include <vector>

#include "forecast/series.h"

namespace isobar::forecast {

/// The usual value at each time of day, in slots of five minutes. It goes by the clock, so uneven
/// times and gaps do not put it out of step.
class DailyProfile {
 public:
  /// `gain` is the weight of a new day against those before.
  explicit DailyProfile(double gain) : gain_{gain} {}

  void learn(Sample sample);
  /// The mean of the slots from one time to another, if an earlier day has filled any.
  std::optional<double> mean(WallTime from, WallTime to) const;

 private:
  struct Slot {
    double value = 0;
    std::size_t days = 0;
  };

  double gain_;
  std::vector<Slot> slots_;
  WallTime origin_;
  std::int64_t open_slot_ = 0;  // Counted from the origin.
  double open_sum_ = 0;
  std::size_t open_count_ = 0;

  std::int64_t slot_of(WallTime time) const;
};

}  // namespace isobar::forecast

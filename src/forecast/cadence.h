#pragma once

#include <optional>

#include "base/units.h"
#include "forecast/windows.h"

namespace isobar::forecast {

/// Learns how far apart a series' samples usually are.
class Cadence {
 public:
  void learn(WallTime time);

  /// Zero until two different times are known.
  Seconds step() const { return step_; }
  /// Whether nearly all samples come on the beat.
  bool is_regular() const { return regularity_ > 0.75; }
  /// How many samples were due between the latest one and `time`.
  double missed_by(WallTime time) const;

 private:
  std::optional<WallTime> latest_;
  SortedWindow spacings_{7};
  Seconds step_{};
  double regularity_ = 0;
};

}  // namespace isobar::forecast

#pragma once

#include "forecast/series.h"

namespace isobar::forecast {

/// Puts a 90% interval around forecasts. Its width is a multiple of the recent error. Each miss
/// raises the multiple by nine times what a hit lowers it, so misses settle at one in ten whatever
/// the errors' distribution; the side that misses more gets more of the width.
class Interval {
 public:
  /// `eagerness` is one where each outcome is news, and less where outcomes overlap.
  explicit Interval(double eagerness = 1) : eagerness_{eagerness} {}

  /// `usual_error` stands in until errors have been seen.
  Forecast around(double value, double usual_error) const;
  void score(const Forecast& forecast, double outcome);

 private:
  double eagerness_;
  std::size_t count_ = 0;
  double recent_error_ = 0;
  double lasting_error_ = 0;
  double log_width_ = 0;
  double log_skew_ = 0;
};

}  // namespace isobar::forecast

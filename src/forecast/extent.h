#pragma once

#include <algorithm>
#include <limits>

#include "forecast/series.h"

namespace isobar::forecast {

/// Learns which values a series can take. It is not negative until a sample has been, and a peak
/// to which it keeps returning exactly is a ceiling, as 1 is for a share.
class Extent {
 public:
  void learn(double value) {
    if (value > most_) returns_ = 0;
    if (value == most_ && latest_ != most_) ++returns_;
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
    latest_ = value;
  }

  /// Of the samples so far.
  double range() const { return most_ - least_; }
  double confine(double value) const {
    if (returns_ >= telling_returns) value = std::min(value, most_);
    return least_ < 0 ? value : std::max(value, 0.0);
  }
  Forecast confine(const Forecast& forecast) const {
    return {confine(forecast.value), confine(forecast.low), confine(forecast.high)};
  }

 private:
  static constexpr std::size_t telling_returns = 5;

  double least_ = std::numeric_limits<double>::infinity();
  double most_ = -least_;
  double latest_ = 0;
  std::size_t returns_ = 0;
};

}  // namespace isobar::forecast

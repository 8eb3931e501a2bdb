#pragma once

#include <cmath>
#include <vector>

#include "base/units.h"

namespace isobar::forecast {

/// Sums of squares of anything larger would overflow.
inline constexpr double largest_value = 1e100;
inline bool is_usable(double value) { return std::abs(value) <= largest_value; }

struct Sample {
  WallTime time;
  double value = 0;

  bool operator==(const Sample&) const = default;
};

/// Oldest first.
using Series = std::vector<Sample>;

struct Forecast {
  double value = 0;
  double low = 0;  ///< Nine outcomes in ten fall from `low` to `high`.
  double high = 0;

  bool covers(double outcome) const { return low <= outcome && outcome <= high; }
  bool operator==(const Forecast&) const = default;
};

}  // namespace isobar::forecast

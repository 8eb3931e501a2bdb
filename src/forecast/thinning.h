#pragma once

#include <span>

#include "forecast/series.h"

namespace isobar::forecast {

/// One sample, or the mean time and value of several.
struct Point {
  WallTime time;
  double value = 0;
  float count = 1;
  float span_s = 0;  ///< The length of the interval whose samples it stands for; zero if whole.
};

/// Appends `points` to `thin`, as one mean for each interval of the clock that is `span` long.
void thin_into(std::vector<Point>& thin, std::span<const Point> points, Seconds span);

Series to_series(std::span<const Point> points);

/// The stretch of a history, oldest first, that still shows detail as fine as `step`, in means of
/// that length. With a step of zero, the samples that are whole.
Series in_steps(std::span<const Point> history, Seconds step);

}  // namespace isobar::forecast

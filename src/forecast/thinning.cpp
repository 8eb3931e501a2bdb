#include "forecast/thinning.h"

#include <algorithm>

namespace isobar::forecast {

void thin_into(std::vector<Point>& thin, std::span<const Point> points, Seconds span) {
  const auto interval = [span](const Point& point) {
    return std::floor(point.time.time_since_epoch() / span);
  };
  for (const Point& point : points) {
    if (thin.empty() || interval(thin.back()) != interval(point))
      thin.push_back({.time = point.time, .count = 0});
    Point& mean = thin.back();
    mean.count += point.count;
    const double share = static_cast<double>(point.count) / mean.count;
    mean.time += share * (point.time - mean.time);
    mean.value += share * (point.value - mean.value);
    mean.span_s = std::max(point.span_s, static_cast<float>(span.count()));
  }
}

Series to_series(std::span<const Point> points) {
  Series series;
  for (const Point& point : points) series.push_back({point.time, point.value});
  return series;
}

Series in_steps(std::span<const Point> history, Seconds step) {
  const auto too_coarse =
      std::find_if(history.rbegin(), history.rend(),
                   [step](const Point& point) { return Seconds{point.span_s} > step; });
  const std::span<const Point> fine{too_coarse.base(), history.end()};
  if (step == 0s) return to_series(fine);
  std::vector<Point> means;
  thin_into(means, fine, step);
  return to_series(means);
}

}  // namespace isobar::forecast

#include "probes/goodput.h"

#include <algorithm>
#include <cmath>

#include "base/statistics.h"

namespace isobar::probes {
namespace {

constexpr int steps = 24;  // Per half of the window.
constexpr double steady = 0.05;

}  // namespace

double Curve::at(Seconds time) const {
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(times, time) - times.begin());
  if (next == 0) return 0;
  // Acknowledgements come in lumps; a flat stretch is part of the slope that ends it.
  const Bytes level = delivered[next - 1];
  std::size_t before = next - 1;
  while (before > 0 && delivered[before - 1] == level) --before;
  std::size_t after = next;
  while (after < times.size() && delivered[after] == level) ++after;
  if (after == times.size()) return level.bits();
  return std::lerp(level.bits(), delivered[after].bits(),
                   (time - times[before]) / (times[after] - times[before]));
}

Goodput estimate_goodput(std::span<const Curve> curves, Seconds end, Seconds window) {
  window = std::min(window, end);
  const Seconds half = window / 2;
  std::vector<double> sums(steps + 1);
  std::vector<double> means;
  for (const Curve& curve : curves) {
    double mean = 0;
    for (int step = 0; step <= steps; ++step) {
      const Seconds from = end - window + half * step / steps;
      const double rate = half > Seconds{}
                              ? std::max(0.0, curve.at(from + half) - curve.at(from)) / half.count()
                              : 0;
      sums[step] += rate;
      mean += rate;
    }
    means.push_back(mean);
  }
  const double total = median(sums);
  const double total_of_means = sum(means);
  Goodput goodput{.is_steady = total > 0 && std::abs(quantile(sums, 0.8) - quantile(sums, 0.2)) <=
                                                steady * total};
  for (const double mean : means)
    goodput.rates.push_back({mean > 0 ? total * mean / total_of_means : 0});
  return goodput;
}

}  // namespace isobar::probes

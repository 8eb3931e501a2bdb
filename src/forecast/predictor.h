#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"

namespace isobar::forecast {

/// What is known of a series once its latest sample is in.
struct Past {
  static constexpr std::size_t reach = 128;

  std::span<const double> values;  ///< The latest and `reach` more, padded with the first ever.
  std::size_t count = 0;           ///< Of all samples so far.
  double scale = 0;                ///< The usual change from one sample to the next; above zero.
  WallTime time;
  Seconds step{};  ///< The usual time between samples; zero if unknown.
  /// What the predictors before this one in the family guess of the coming sample.
  std::span<const double> guesses;

  double latest() const { return values[0]; }
  /// The median of the latest three, which one outlier does not move.
  double steady() const {
    return std::clamp(latest(), std::min(values[1], values[2]), std::max(values[1], values[2]));
  }
};

/// One way to guess the next sample of a series, in constant time and memory.
class Predictor {
 public:
  virtual ~Predictor() = default;
  /// Learns the latest sample and returns the guess for the one after it.
  virtual double learn(const Past& past) = 0;
};

struct Member {
  std::string name;
  std::unique_ptr<Predictor> predictor;
  double head_start = 0;  ///< The logarithm of its weight before any evidence.
};
using Family = std::vector<Member>;

}  // namespace isobar::forecast

#pragma once

#include <memory>
#include <vector>

namespace isobar::forecast {

/// One way to guess the next sample of a series, in constant time and memory.
class Predictor {
 public:
  virtual ~Predictor() = default;
  /// Learns a sample and returns the guess for the one after it.
  virtual double learn(double sample) = 0;
};

/// The last value, exponential smoothing at several gains, and sliding medians.
std::vector<std::unique_ptr<Predictor>> standard_predictors();

}  // namespace isobar::forecast

#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "base/units.h"
#include "forecast/predictors.h"

namespace isobar::forecast {

struct Forecast {
  double value = 0;
  double margin = 0;  ///< Nine in ten recent samples fell this close to their forecast.

  double low() const { return std::max(0.0, value - margin); }  ///< Nothing measured is negative.
  double high() const { return value + margin; }
};

struct Sample {
  WallTime time;
  double value = 0;
};
using Series = std::vector<Sample>;

/// Of the sample after the last; zero for an empty series.
Forecast forecast_of(const Series& series);

/// Runs a family of predictors and follows the one with the least recent absolute error.
/// Samples are taken as evenly spaced.
class Forecaster {
 public:
  Forecaster();
  void learn(double sample);
  /// Nothing before the first sample.
  std::optional<Forecast> next() const;

 private:
  struct Member {
    std::unique_ptr<Predictor> predictor;
    double guess = 0;
    double error = 0;
  };

  std::vector<Member> members_;
  std::optional<double> guess_;
  std::vector<double> recent_errors_;
};

}  // namespace isobar::forecast

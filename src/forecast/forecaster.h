#pragma once

#include <optional>
#include <string_view>

#include "forecast/cadence.h"
#include "forecast/combiner.h"
#include "forecast/extent.h"
#include "forecast/interval.h"
#include "forecast/predictor.h"
#include "forecast/series.h"

namespace isobar::forecast {

enum class Method : std::uint8_t {
  blend,  ///< The default family, blended.
  nws,    ///< The Network Weather Service's family and rule, as a baseline.
};

/// The say that one predictor has in a forecast.
struct Share {
  std::string name;
  double weight = 0;
};

/// Forecasts the next sample of a series, in constant time and memory per sample.
class Forecaster {
 public:
  explicit Forecaster(Method method = Method::blend);

  /// Ignores a value that is not usable.
  void learn(Sample sample);
  /// Says that no sample came until `time`, so that next() is for then. A cycle runs on through
  /// the gap, and the interval widens toward the spread of the whole series.
  void wait_until(WallTime time);

  /// Nothing before the first sample.
  std::optional<Forecast> next() const { return next_; }
  /// Largest first.
  std::vector<Share> shares() const;
  const Past& past() const { return past_; }
  const Extent& extent() const { return extent_; }

 private:
  void score(const Forecast& forecast, double outcome);
  bool is_holding() const;
  void consult(Sample sample);
  void publish();

  Method method_;
  Family family_;
  std::unique_ptr<Combiner> combiner_;
  Interval interval_;
  Cadence cadence_;
  Window window_{Past::reach + 1};
  Past past_;
  Ballot ballot_;
  std::optional<Forecast> next_;
  Extent extent_;
  double change_ = 0;  // The usual size of a change, outliers aside.
  double lead_ = 0;    // How much less error the blend had than the last value.
  double repeats_ = 0;
  double mean_ = 0;
  double spread_ = 0;  // The mean distance from mean_.
  double missed_ = 0;  // Samples, since the latest one.
};

}  // namespace isobar::forecast

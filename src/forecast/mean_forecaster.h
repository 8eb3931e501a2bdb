#pragma once

#include <array>
#include <deque>

#include "forecast/daily_profile.h"
#include "forecast/forecaster.h"

namespace isobar::forecast {

/// Forecasts the mean of the next `horizon` samples, which is what a job of that length will see.
/// It blends averages on several time scales, judged by how the means really turned out. Time and
/// memory per sample do not depend on the horizon.
class MeanForecaster {
 public:
  /// With a horizon of one it is a Forecaster. NWS has only its next value to offer.
  explicit MeanForecaster(std::size_t horizon, Method method = Method::blend);

  void learn(Sample sample);
  void wait_until(WallTime time) { single_.wait_until(time); }

  /// Nothing before the first sample.
  std::optional<Forecast> mean() const { return horizon_ == 1 ? single_.next() : mean_; }
  const Forecaster& single() const { return single_; }

 private:
  /// A forecast whose horizon has not passed yet.
  struct Pending {
    Ballot ballot;
    Forecast forecast;
    double sum = 0;  // Of how far the samples since lay above the forecast.
    std::size_t count = 0;
  };

  void settle(double value);
  void follow(Sample sample, double expected, const Forecast& next);
  std::vector<double> guesses(double next) const;
  void publish(const Forecast& next);

  std::size_t horizon_;
  Method method_;
  Forecaster single_;
  std::unique_ptr<Combiner> combiner_;
  Interval interval_;
  Ballot ballot_;
  std::deque<Pending> pending_;
  std::optional<Forecast> mean_;

  std::size_t count_ = 0;
  std::array<double, 4> averages_{};  // From quick to slow.
  double calm_level_ = 0;             // The average forecast, which leaves bursts out.
  double burst_ = 0;                  // What bursts add to a forecast on average.
  double slope_ = 0;
  double wander_ =
      0;  // How far the quick average lies from the slow one: a first idea of the error.
  double off_profile_ = 0;  // How far today lies above the usual day.
  DailyProfile profile_;
};

}  // namespace isobar::forecast

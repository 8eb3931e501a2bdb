#include "forecast/backtest.h"

#include "base/statistics.h"
#include "forecast/mean_forecaster.h"

namespace isobar::forecast {
namespace {

/// The mean of each run of `length` samples, by its first. A running sum would carry the rounding
/// of a huge sample into the means after it, so sums run outward from the edges of blocks instead.
std::vector<double> sliding_means(const Series& series, std::size_t length) {
  if (series.size() < length) return {};
  std::vector<double> sums(series.size());
  for (std::size_t i = series.size(); i-- > 0;)
    sums[i] = series[i].value + ((i + 1) % length != 0 && i + 1 < series.size() ? sums[i + 1] : 0);
  sums.resize(series.size() - length + 1);
  double beyond = 0;
  std::size_t next_change = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    beyond = i % length == 0 ? 0 : beyond + series[i + length - 1].value;
    while (next_change < series.size() &&
           (next_change <= i || series[next_change].value == series[i].value))
      ++next_change;
    // Rounding must not push the mean of equal samples out of an interval with no width.
    sums[i] = next_change >= i + length ? series[i].value
                                        : (sums[i] + beyond) / static_cast<double>(length);
  }
  return sums;
}

}  // namespace

Backtest backtest(const Series& series, std::size_t horizon, Method method, WallTime then) {
  const std::vector<double> outcomes = sliding_means(series, horizon);
  MeanForecaster forecaster{horizon, method};
  Backtest result;
  result.trials.reserve(outcomes.size());
  for (std::size_t i = 0; i < series.size(); ++i) {
    forecaster.wait_until(series[i].time);
    if (const auto forecast = forecaster.mean(); forecast && i < outcomes.size())
      result.trials.push_back({series[i].time, *forecast, outcomes[i]});
    forecaster.learn(series[i]);
  }
  if (then != WallTime{}) forecaster.wait_until(then);
  result.next = forecaster.single().next().value_or(Forecast{});
  result.mean = forecaster.mean().value_or(Forecast{});
  result.shares = forecaster.single().shares();
  return result;
}

TrackRecord record_of(std::span<const Trial> trials) {
  TrackRecord record{.trials = trials.size()};
  for (const Trial& trial : trials) {
    record.mean_error += std::abs(trial.actual - trial.forecast.value);
    record.coverage += trial.forecast.covers(trial.actual) ? 1 : 0;
  }
  const auto count = static_cast<double>(std::max<std::size_t>(trials.size(), 1));
  record.mean_error /= count;
  record.coverage /= count;
  return record;
}

std::vector<Trial> by_last_value(std::vector<Trial> trials, const Series& series) {
  for (std::size_t i = 0; i < trials.size(); ++i)
    trials[i].forecast = {series[i].value, series[i].value, series[i].value};
  return trials;
}

Seconds usual_step(const Series& series) {
  std::vector<Seconds> steps;
  for (std::size_t i = 1; i < series.size(); ++i) {
    if (series[i].time > series[i - 1].time) steps.push_back(series[i].time - series[i - 1].time);
  }
  return steps.empty() ? Seconds{} : median(std::move(steps));
}

std::size_t samples_in(const Series& series, Seconds time) {
  const Seconds step = usual_step(series);
  return step > 0s ? static_cast<std::size_t>(std::clamp(std::round(time / step), 1.0, 1e9)) : 1;
}

}  // namespace isobar::forecast

#include "forecast/mean_forecaster.h"

#include <cmath>

namespace isobar::forecast {
namespace {

constexpr std::size_t most_pending = 32;
constexpr double burst_gain = 0.001;
constexpr double burst_limit = 4.5;      // In units of Past::scale.
constexpr std::size_t burst_prior = 20;  // As if so many samples had shown none.
constexpr double day_gain = 0.7;

// How far back each average looks, in horizons.
constexpr std::array spans{0.1, 0.6, 3.6, 20.0};
constexpr double calm_span = 0.05;
constexpr double off_profile_span = 0.15;

/// Of the guesses, in the order of MeanForecaster::guesses().
std::vector<double> head_starts() { return {0.5, 0.1, 0.5, -0.5, 0.5, -0.2, 0.2, 0.8, -1.4}; }

/// Forecasts whose horizons overlap are right or wrong together, so each one counts for less.
double independence(std::size_t horizon) {
  return 1 / std::sqrt(static_cast<double>(std::min(horizon, most_pending)));
}

}  // namespace

MeanForecaster::MeanForecaster(std::size_t horizon, Method method)
    : horizon_{std::max<std::size_t>(horizon, 1)},
      method_{method},
      single_{method},
      combiner_{blend(head_starts(), 0.4 * independence(horizon_))},
      interval_{independence(horizon_)},
      profile_{day_gain} {}

void MeanForecaster::learn(Sample sample) {
  if (!is_usable(sample.value)) return;
  const double expected = single_.next().value_or(Forecast{sample.value}).value;
  single_.learn(sample);
  const std::optional<Forecast> next = single_.next();
  if (horizon_ == 1 || !next) return;
  settle(sample.value);
  follow(sample, expected, *next);
  publish(*next);
}

void MeanForecaster::settle(double value) {
  for (Pending& pending : pending_) {
    pending.sum += value - pending.forecast.value;
    ++pending.count;
  }
  if (pending_.empty() || pending_.front().count < horizon_) return;
  const Pending& due = pending_.front();
  const double outcome = due.forecast.value + due.sum / static_cast<double>(horizon_);
  combiner_->score(due.ballot, outcome);
  interval_.score(due.forecast, outcome);
  pending_.pop_front();
}

void MeanForecaster::follow(Sample sample, double expected, const Forecast& next) {
  ++count_;
  const Past& past = single_.past();
  const auto average = [&](double& level, double horizons, double value) {
    level += warming(1 / (1 + horizons * static_cast<double>(horizon_)), count_) * (value - level);
  };
  for (std::size_t i = 0; i < spans.size(); ++i) average(averages_[i], spans[i], sample.value);
  average(wander_, spans.back(), std::abs(averages_.front() - averages_.back()));
  average(calm_level_, calm_span, next.value);
  average(slope_, 1, past.values[0] - past.values[1]);
  burst_ += warming(burst_gain, count_ + burst_prior) *
            (clipped(sample.value - expected, burst_limit * past.scale) - burst_);
  if (const auto usual = profile_.mean(sample.time, sample.time))
    average(off_profile_, off_profile_span, sample.value - *usual);
  profile_.learn(sample);
}

std::vector<double> MeanForecaster::guesses(double next) const {
  const Past& past = single_.past();
  const auto horizon = static_cast<double>(horizon_);
  // The present fades over the horizon: into the day's profile, or for want of one, the long run.
  const double lasting = std::min(1.0, 0.8 / std::pow(horizon, 0.3));
  const auto usual = profile_.mean(past.time + past.step, past.time + horizon * past.step);
  const double faded =
      usual ? *usual + lasting * off_profile_
            : std::lerp(averages_.back(), next + burst_, std::min(1.0, 1.5 * lasting));
  const double extended = past.latest() + slope_ * (horizon + 1) / 2;
  return {next,         next + burst_, calm_level_ + burst_,
          averages_[0], averages_[1],  averages_[2],
          averages_[3], faded,         extended};
}

void MeanForecaster::publish(const Forecast& next) {
  ballot_.guesses = guesses(next.value);
  ballot_.result = single_.extent().confine(combiner_->combine(ballot_));
  Forecast mean =
      interval_.around(method_ == Method::nws ? next.value : ballot_.result,
                       std::max(wander_, (next.high - next.low) / 4 * independence(horizon_)));
  // Outcomes come a horizon late, so a run of misses can widen the interval beyond all reason.
  const double reach = std::max(single_.extent().range(), next.high - next.low);
  mean = single_.extent().confine({mean.value, std::max(mean.low, mean.value - reach),
                                   std::min(mean.high, mean.value + reach)});
  mean_ = mean;
  const std::size_t stride = (horizon_ + most_pending - 1) / most_pending;
  if ((count_ - 1) % stride == 0) pending_.push_back({ballot_, mean});
}

}  // namespace isobar::forecast

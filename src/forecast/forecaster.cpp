#include "forecast/forecaster.h"

#include <algorithm>
#include <cmath>

#include "base/statistics.h"

namespace isobar::forecast {
namespace {
constexpr double error_memory = 0.95;  // Higher: steadier choice, slower to follow a change.
constexpr std::size_t scored_samples = 100;
}  // namespace

Forecaster::Forecaster() {
  for (auto& predictor : standard_predictors()) members_.push_back({std::move(predictor)});
}

void Forecaster::learn(double sample) {
  if (guess_) {
    if (recent_errors_.size() == scored_samples) recent_errors_.erase(recent_errors_.begin());
    recent_errors_.push_back(std::abs(sample - *guess_));
  }
  for (Member& member : members_) {
    if (guess_) member.error = error_memory * member.error + std::abs(sample - member.guess);
    member.guess = member.predictor->learn(sample);
  }
  guess_ = std::ranges::min_element(members_, {}, &Member::error)->guess;
}

std::optional<Forecast> Forecaster::next() const {
  if (!guess_) return std::nullopt;
  return Forecast{*guess_, recent_errors_.empty() ? 0 : quantile(recent_errors_, 0.9)};
}

Forecast forecast_of(const Series& series) {
  Forecaster forecaster;
  for (const Sample& sample : series) forecaster.learn(sample.value);
  return forecaster.next().value_or(Forecast{});
}

}  // namespace isobar::forecast

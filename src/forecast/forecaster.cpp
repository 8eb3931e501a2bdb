#include "forecast/forecaster.h"

#include <cmath>

#include "forecast/predictors.h"

namespace isobar::forecast {
namespace {

constexpr double scale_gain = 0.015;
constexpr double scale_outlier = 4;
constexpr double surprise = 1.7;  // In units of Past::scale.
constexpr double sticky = 0.6;    // The share of samples that repeat the one before.
constexpr double repeat_gain = 0.02;
constexpr double lead_discount = 0.005;
constexpr double spread_gain = 0.005;
constexpr double longest_bridge = 12;      // Missing samples that forecasts stand in for.
constexpr double forgetting_samples = 30;  // A gap this long opens the interval halfway.
constexpr double first_error = 0.02;       // Of the first sample's size, for want of anything else.

std::unique_ptr<Combiner> combiner_for(Method method, const Family& family) {
  if (method == Method::nws) return selection(family.size());
  std::vector<double> head_starts;
  for (const Member& member : family) head_starts.push_back(member.head_start);
  return blend(std::move(head_starts));
}

}  // namespace

Forecaster::Forecaster(Method method)
    : method_{method},
      family_{method == Method::nws ? nws_family() : default_family()},
      combiner_{combiner_for(method, family_)},
      ballot_{.guesses = std::vector<double>(family_.size())} {}

void Forecaster::learn(Sample sample) {
  if (!is_usable(sample.value)) return;
  wait_until(sample.time);
  extent_.learn(sample.value);
  if (next_) score(*next_, sample.value);
  const double gain = warming(spread_gain, past_.count + 1);
  mean_ += gain * (sample.value - mean_);
  spread_ += gain * (std::abs(sample.value - mean_) - spread_);
  cadence_.learn(sample.time);
  missed_ = 0;
  consult(sample);
  publish();
}

void Forecaster::score(const Forecast& forecast, double outcome) {
  combiner_->score(ballot_, outcome);
  interval_.score(forecast, outcome);
  const double error = outcome - ballot_.result;
  ballot_.situation = std::abs(error) <= surprise * past_.scale ? Situation::calm
                      : error > 0                               ? Situation::jumped
                                                                : Situation::dropped;
  const double change = std::abs(outcome - past_.latest());
  lead_ = (1 - lead_discount) * lead_ + change - std::abs(error);
  repeats_ += warming(repeat_gain, past_.count) * ((change == 0 ? 1 : 0) - repeats_);
  // The spread lets the scale recover after a flat stretch.
  const double limit = scale_outlier * std::max(change_, spread_ / 100);
  change_ +=
      warming(scale_gain, past_.count) * ((limit > 0 ? std::min(change, limit) : change) - change_);
}

/// A series that moves in steps is best left alone, until the blend has shown that it knows better.
bool Forecaster::is_holding() const {
  return method_ == Method::blend && repeats_ >= sticky && lead_ <= 0;
}

void Forecaster::wait_until(WallTime time) {
  const double missed = cadence_.missed_by(time);
  if (missed <= missed_) return;
  if (method_ == Method::blend && cadence_.is_regular()) {
    const auto bridged =
        static_cast<int>(std::min(missed, longest_bridge) - std::min(missed_, longest_bridge));
    for (int i = 0; i < bridged; ++i) {
      ballot_.situation = Situation::calm;
      consult({past_.time + past_.step, ballot_.result});
    }
  }
  missed_ = missed;
  publish();
}

void Forecaster::consult(Sample sample) {
  window_.push(sample.value);
  past_ = {.values = window_.values(),
           .count = past_.count + 1,
           .scale = std::max({change_, 1e-12 * std::abs(sample.value), 1e-50}),
           .time = sample.time,
           .step = cadence_.step()};
  for (std::size_t i = 0; i < family_.size(); ++i) {
    past_.guesses = std::span{ballot_.guesses}.first(i);
    const double guess = family_[i].predictor->learn(past_);
    ballot_.guesses[i] = is_usable(guess) ? extent_.confine(guess) : sample.value;
  }
  ballot_.result = extent_.confine(combiner_->combine(ballot_));
}

void Forecaster::publish() {
  Forecast next = interval_.around(is_holding() ? past_.latest() : ballot_.result,
                                   first_error * std::abs(ballot_.result));
  if (missed_ > 0) {
    const double forgotten = missed_ / (missed_ + forgetting_samples);
    next.low -= forgotten * std::max(0.0, next.low - (mean_ - 2 * spread_));
    next.high += forgotten * std::max(0.0, mean_ + 2 * spread_ - next.high);
  }
  next_ = extent_.confine(next);
}

std::vector<Share> Forecaster::shares() const {
  if (is_holding()) return {{"last value", 1}};
  std::vector<Share> shares;
  for (const double weight : combiner_->shares())
    shares.push_back({family_[shares.size()].name, weight});
  std::ranges::stable_sort(shares, std::greater{}, &Share::weight);
  return shares;
}

}  // namespace isobar::forecast

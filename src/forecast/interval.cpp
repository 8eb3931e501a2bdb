#include "forecast/interval.h"

#include <cmath>

#include "forecast/windows.h"

namespace isobar::forecast {
namespace {

constexpr double missed_share = 0.1;
constexpr double first_width = 2.1;  // Right for normal errors.
constexpr double recent_gain = 0.25;
constexpr double lasting_gain = 0.03;
constexpr double recent_share = 0.5;
constexpr double width_pace = 0.1;
constexpr double skew_pace = 0.08;
constexpr double widest = 4;  // Bounds on the logarithms, lest a flat stretch wind them up.
constexpr double narrowest = -2;
constexpr double most_skew = 1.2;

}  // namespace

Forecast Interval::around(double value, double usual_error) const {
  const double error =
      count_ == 0 ? usual_error : std::lerp(lasting_error_, recent_error_, recent_share);
  // An error estimated from few outcomes may well be too small.
  const double doubt = 1 + 2 / (1 + eagerness_ * static_cast<double>(count_));
  const double width = first_width * doubt * error;
  return {value, value - width * std::exp(log_width_ - log_skew_),
          value + width * std::exp(log_width_ + log_skew_)};
}

void Interval::score(const Forecast& forecast, double outcome) {
  const double error = std::abs(outcome - forecast.value);
  ++count_;
  recent_error_ += warming(recent_gain * eagerness_, count_) * (error - recent_error_);
  lasting_error_ += warming(lasting_gain * eagerness_, count_) * (error - lasting_error_);
  const double above = outcome > forecast.high ? 1 : 0;
  const double below = outcome < forecast.low ? 1 : 0;
  log_width_ =
      std::clamp(log_width_ + width_pace * (above + below - missed_share), narrowest, widest);
  log_skew_ = clipped(log_skew_ + skew_pace * eagerness_ * (above - below), most_skew);
}

}  // namespace isobar::forecast

#include "forecast/cadence.h"

#include <cmath>
#include <utility>

namespace isobar::forecast {

void Cadence::learn(WallTime time) {
  const std::optional<WallTime> before = std::exchange(latest_, time);
  if (!before || time <= *before) return;
  const Seconds spacing = time - *before;
  if (spacing != step_ || regularity_ < 0.99) {
    const double beats = step_ > 0s ? spacing / step_ : 0.5;
    const bool is_on_beat = std::abs(beats - std::round(beats)) < 0.05;
    regularity_ += 0.1 * ((is_on_beat ? 1 : 0) - regularity_);
    spacings_.push(spacing.count());
    step_ = Seconds{spacings_.median()};
  }
}

double Cadence::missed_by(WallTime time) const {
  if (!latest_ || step_ <= 0s || time - *latest_ < 1.5 * step_) return 0;
  return std::round((time - *latest_) / step_) - 1;
}

}  // namespace isobar::forecast

#include <array>
#include <cmath>
#include <numeric>

#include "forecast/predictors.h"
#include "forecast/windows.h"

namespace isobar::forecast {
namespace {

constexpr std::size_t order = 12;
constexpr double level_gain = 0.04;
constexpr double level_pull = 0.3;  // In units of Past::scale.
constexpr double learning_rate = 0.025;
constexpr double settling_samples = 30;
constexpr double first_weight = 0.23;

/// A linear function of how far the latest samples lie from a slow level. The weights descend the
/// gradient of the absolute error, older lags more slowly.
class Autoregression final : public Predictor {
 public:
  Autoregression() {
    for (std::size_t lag = 0; lag < order; ++lag) pace_[lag] = 1 / std::sqrt(lag + 1.0);
  }

  double learn(const Past& past) override {
    if (past.count == 1) level_ = guess_ = past.latest();
    const double power = std::inner_product(inputs_.begin(), inputs_.end(), inputs_.begin(), 0.0);
    const double settled = 1 + static_cast<double>(past.count) / settling_samples;
    const double stride = learning_rate * clipped(3 * (past.latest() - guess_) / past.scale, 1) /
                          std::sqrt(settled * (power / order + 0.1 * past.scale * past.scale));
    for (std::size_t lag = 0; lag < order; ++lag)
      weights_[lag] += stride * pace_[lag] * inputs_[lag];

    const double limit = level_pull * past.scale;
    level_ += warming(level_gain, past.count) * clipped(past.latest() - level_, limit);
    const double reach = limit + std::abs(past.latest() - level_);
    for (std::size_t lag = 0; lag < order; ++lag)
      inputs_[lag] = clipped(past.values[lag] - level_, reach);
    return guess_ = std::inner_product(inputs_.begin(), inputs_.end(), weights_.begin(), level_);
  }

 private:
  std::array<double, order> weights_{first_weight, first_weight / 2};
  std::array<double, order> inputs_{};
  std::array<double, order> pace_{};
  double level_ = 0;
  double guess_ = 0;
};

}  // namespace

std::unique_ptr<Predictor> autoregression() { return std::make_unique<Autoregression>(); }

}  // namespace isobar::forecast

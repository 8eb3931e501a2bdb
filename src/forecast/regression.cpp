#include <array>
#include <cmath>
#include <numeric>

#include "forecast/predictors.h"
#include "forecast/windows.h"

namespace isobar::forecast {
namespace {

constexpr std::size_t width = 9;
constexpr std::size_t own_terms = 3;
constexpr double prior_variance = 0.07;
constexpr double drift = 3e-5;  // How fast certainty about the weights decays.
constexpr double least_error = 0.7;
constexpr double input_share = 0.15;
constexpr double rise_weight = 0.15;
constexpr double fall_weight = 0.4;
constexpr double last_input_weight = 0.3;

/// Fits the next sample to other predictors' guesses and to the latest rise or fall, all measured
/// from the median of three samples. Recursive least squares, with each sample weighted by the
/// inverse of its error, approximates the least absolute error. Unlike a blend it can overshoot
/// its inputs, and it learns whether rises or falls last.
class Regression final : public Predictor {
 public:
  explicit Regression(std::size_t inputs) : inputs_{std::min(inputs, width - own_terms)} {
    for (std::size_t i = 0; i < width; ++i) covariance_[i][i] = prior_variance;
    weights_[own_terms + inputs_ - 1] = last_input_weight;
  }

  double learn(const Past& past) override {
    if (past.count > 3) correct(past.latest() - guess_);
    const double base = past.steady();
    terms_ = {std::max(0.0, past.latest() - base), std::min(0.0, past.latest() - base),
              past.values[1] - base};
    std::ranges::transform(past.guesses.last(inputs_), terms_.begin() + own_terms,
                           [base](double guess) { return guess - base; });
    noise_ = past.scale + input_share * std::sqrt(dot(terms_, terms_) / width);
    return guess_ = base + dot(weights_, terms_);
  }

 private:
  using Vector = std::array<double, width>;

  static double dot(const Vector& a, const Vector& b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
  }

  ISOBAR_VECTOR_LOOP void correct(double error) {
    Vector gain{};
    for (std::size_t i = 0; i < width; ++i) gain[i] = dot(covariance_[i], terms_);
    const double trust =
        1 / (dot(gain, terms_) + noise_ * std::max(std::abs(error), least_error * noise_));
    for (std::size_t i = 0; i < width; ++i) {
      weights_[i] += gain[i] * trust * error;
      for (std::size_t j = 0; j < width; ++j)
        covariance_[i][j] = (1 - drift) * (covariance_[i][j] - gain[i] * gain[j] * trust);
      covariance_[i][i] += drift * prior_variance;
    }
  }

  std::size_t inputs_;
  Vector weights_{rise_weight, fall_weight};
  std::array<Vector, width> covariance_{};
  Vector terms_{};
  double noise_ = 0;
  double guess_ = 0;
};

}  // namespace

std::unique_ptr<Predictor> regression(std::size_t inputs) {
  return std::make_unique<Regression>(inputs);
}

}  // namespace isobar::forecast

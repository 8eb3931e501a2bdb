#include "forecast/predictors.h"

#include <optional>

#include "base/statistics.h"

namespace isobar::forecast {
namespace {

class Smoothing final : public Predictor {
 public:
  explicit Smoothing(double gain) : gain_{gain} {}
  double learn(double sample) override {
    level_ = level_ ? *level_ + gain_ * (sample - *level_) : sample;
    return *level_;
  }

 private:
  double gain_;
  std::optional<double> level_;
};

class SlidingMedian final : public Predictor {
 public:
  explicit SlidingMedian(std::size_t length) : length_{length} {}
  double learn(double sample) override {
    if (window_.size() == length_) window_.erase(window_.begin());
    window_.push_back(sample);
    return median(window_);
  }

 private:
  std::size_t length_;
  std::vector<double> window_;
};

}  // namespace

std::vector<std::unique_ptr<Predictor>> standard_predictors() {
  std::vector<std::unique_ptr<Predictor>> predictors;
  for (const double gain : {1.0, 0.5, 0.2, 0.05})
    predictors.push_back(std::make_unique<Smoothing>(gain));
  for (const std::size_t length : {3, 7, 21})
    predictors.push_back(std::make_unique<SlidingMedian>(length));
  return predictors;
}

}  // namespace isobar::forecast

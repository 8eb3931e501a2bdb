// The classic predictors, which take a series as noise around a level.
#include <numeric>

#include "forecast/predictors.h"
#include "forecast/windows.h"

namespace isobar::forecast {
namespace {

/// A predictor that needs no memory but the past itself.
template <class Guess>
std::unique_ptr<Predictor> stateless(Guess guess) {
  struct Stateless final : Predictor {
    explicit Stateless(Guess given) : guess{given} {}
    double learn(const Past& past) override { return guess(past); }
    Guess guess;
  };
  return std::make_unique<Stateless>(guess);
}

class Smoothing final : public Predictor {
 public:
  /// A gain of zero gives every sample the same weight.
  explicit Smoothing(double gain) : gain_{gain} {}
  double learn(const Past& past) override {
    const double gain = gain_ > 0 && past.count > 1 ? gain_ : warming(0, past.count);
    return level_ += gain * (past.latest() - level_);
  }

 private:
  double gain_;
  double level_ = 0;
};

class SlidingMedian final : public Predictor {
 public:
  explicit SlidingMedian(std::size_t length) : window_{length} {}
  double learn(const Past& past) override {
    window_.push(past.latest());
    return window_.median();
  }

 private:
  SortedWindow window_;
};

}  // namespace

std::unique_ptr<Predictor> last_value() {
  return stateless([](const Past& past) { return past.latest(); });
}

std::unique_ptr<Predictor> lesser_of_two() {
  return stateless([](const Past& past) { return std::min(past.values[0], past.values[1]); });
}

std::unique_ptr<Predictor> greater_of_two() {
  return stateless([](const Past& past) { return std::max(past.values[0], past.values[1]); });
}

std::unique_ptr<Predictor> sliding_mean(std::size_t length) {
  return stateless([length](const Past& past) {
    const auto values = past.values.first(std::min(length, past.count));
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  });
}

std::unique_ptr<Predictor> running_mean() { return std::make_unique<Smoothing>(0); }

std::unique_ptr<Predictor> smoothing(double gain) { return std::make_unique<Smoothing>(gain); }

std::unique_ptr<Predictor> sliding_median(std::size_t length) {
  return std::make_unique<SlidingMedian>(length);
}

}  // namespace isobar::forecast

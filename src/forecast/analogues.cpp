// Forecasting by analogy: find the moments in reach that resemble the present, and take the
// weighted median of what followed them. A cycle shows as a good match at its period and at every
// multiple, so it needs no detection, and it may be a fraction of a sample long or start anew.
#include <array>
#include <cmath>

#include "forecast/predictors.h"
#include "forecast/windows.h"

namespace isobar::forecast {
namespace {

constexpr double farthest_match = 9;  // In units of Past::scale.
constexpr double fading = 0.003;      // Of a match, per sample of its age.
constexpr double change_base = 0.8;   // From the median of three samples toward the latest.

struct Likeness {
  double gain;           ///< Higher: only the latest samples have to match.
  double sharpness;      ///< Higher: only the best matches count.
  double closeness = 0;  ///< Higher: the very latest sample has to match closely too.
};

class Analogues {
 public:
  explicit Analogues(Likeness likeness) : likeness_{likeness} {
    for (std::size_t i = 0; i < Past::reach; ++i) freshness_[i] = std::exp(-fading * i);
  }

  /// `values` is like Past::values.
  ISOBAR_VECTOR_LOOP double next(std::span<const double> values, const Past& past) {
    // Index i compares the present with i + 1 samples ago, which value i followed.
    Lags latest;  // NOLINT(*-member-init): the loop fills it.
    const double* const earlier = values.data() + 1;
    const double now = values[0];
    const double per_scale = 1 / past.scale;
    for (std::size_t i = 0; i < Past::reach; ++i)
      latest[i] = static_cast<float>(std::abs(now - earlier[i]) * per_scale);
    const auto gain = static_cast<float>(likeness_.gain);
    const auto limit = static_cast<float>(farthest_match);
    for (std::size_t i = 0; i < Past::reach; ++i) {
      const float distance = latest[i] < limit ? latest[i] : limit;
      distances_[i] += gain * (distance + negligible - distances_[i]);
    }

    const std::size_t known = std::clamp<std::size_t>(past.count - 1, 1, Past::reach);
    const float usual = total(std::span{distances_}.first(known)) / known;
    std::fill(distances_.begin() + known, distances_.end(), usual);
    const auto sharpness = static_cast<float>(likeness_.sharpness / 16 / usual);
    const auto closeness = static_cast<float>(likeness_.closeness);
    Lags weights;  // NOLINT(*-member-init): the loop fills it.
    for (std::size_t i = 0; i < Past::reach; ++i) {
      float penalty = 1 + sharpness * distances_[i];
      for (int squaring = 0; squaring < 4; ++squaring) penalty *= penalty;  // Nearly exponential.
      const float miss = closeness * (latest[i] < farthest ? latest[i] : farthest);
      weights[i] = freshness_[i] / (penalty * (1 + miss * miss));
    }
    sorted_.push(now);
    return sorted_.median(weights);
  }

 private:
  using Lags = std::array<float, Past::reach>;
  static constexpr float negligible = 1e-6F;
  static constexpr float farthest = 1e6F;

  Likeness likeness_;
  Lags distances_{};
  Lags freshness_{};
  SortedWindow sorted_{Past::reach};
};

class OfLevels final : public Predictor {
 public:
  explicit OfLevels(Likeness likeness) : analogues_{likeness} {}
  double learn(const Past& past) override { return analogues_.next(past.values, past); }

 private:
  Analogues analogues_;
};

/// For a pattern that rides on a moving level.
class OfChanges final : public Predictor {
 public:
  double learn(const Past& past) override {
    changes_.push(past.count == 1 ? 0 : past.latest() - base_);
    base_ = std::lerp(past.steady(), past.latest(), change_base);
    return base_ + analogues_.next(changes_.values(), past);
  }

 private:
  Analogues analogues_{{.gain = 0.1, .sharpness = 20}};
  Window changes_{Past::reach + 1};
  double base_ = 0;
};

}  // namespace

std::unique_ptr<Predictor> similar_levels() {
  return std::make_unique<OfLevels>(Likeness{.gain = 0.05, .sharpness = 7, .closeness = 2.5});
}

std::unique_ptr<Predictor> recurring_levels() {
  return std::make_unique<OfLevels>(Likeness{.gain = 0.025, .sharpness = 25});
}

std::unique_ptr<Predictor> recurring_changes() { return std::make_unique<OfChanges>(); }

}  // namespace isobar::forecast

// Each member's weight is exponential in its advantage: how much less error it had than the blend,
// discounted, in units of the spread of all advantages. An outlier that everyone missed therefore
// changes nothing. The result is the weighted mean of the middle of the guesses, so that a wild one
// changes nothing either.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/statistics.h"
#include "forecast/combiner.h"
#include "forecast/windows.h"

namespace isobar::forecast {
namespace {

constexpr double discount = 0.007;
constexpr double overall_say = 0.8;
constexpr double situation_say = 1;
constexpr double pull_credit = 0.4;  // For pulling the blend the right way, even if too far.
constexpr std::size_t lanes = 16;    // Guesses that are ranked at once.
constexpr double negligible = 1e-200;
constexpr double trimmed = 0.33;  // Of the weight, at each end.

/// Ranks the values without sorting them, since a sort's branches cost more.
ISOBAR_VECTOR_LOOP double trimmed_mean(std::span<const double> values,
                                       std::span<const double> weights) {
  const double total = std::reduce(weights.begin(), weights.end());
  const double from = trimmed * total;
  const double to = total - from;
  // Measured from a value that counts, so that when all those agree the result is exact.
  const double origin = values[std::ranges::max_element(weights) - weights.begin()];
  double offset = 0;
  for (std::size_t first = 0; first < values.size(); first += lanes) {
    const std::size_t count = std::min(lanes, values.size() - first);
    std::array<double, lanes> own{};
    std::array<double, lanes> below{};
    std::array<double, lanes> level{};
    std::copy_n(&values[first], count, own.begin());
    for (std::size_t other = 0; other < values.size(); ++other) {
      const double value = values[other];
      const double weight = weights[other];
#pragma omp simd
      for (std::size_t i = 0; i < lanes; ++i) {
        below[i] += value < own[i] ? weight : 0;
        level[i] += value == own[i] ? weight : 0;
      }
    }
#pragma omp simd
    for (std::size_t i = 0; i < lanes; ++i) {
      const double kept = std::min(below[i] + level[i], to) - std::max(below[i], from);
      own[i] = (kept > 0 ? kept : 0) / (level[i] + negligible) * (own[i] - origin);
    }
    offset += std::transform_reduce(own.begin(), own.begin() + count, &weights[first], 0.0);
  }
  return origin + offset / (to - from);
}

class Ledger {
 public:
  explicit Ledger(std::size_t members) : advantages_(members) {}

  void add(std::span<const double> advantages, double variance) {
    for (std::size_t i = 0; i < advantages.size(); ++i)
      advantages_[i] = (1 - discount) * advantages_[i] + advantages[i];
    variance_ = (1 - discount) * variance_ + variance + negligible;
  }

  void credit(std::span<double> scores, double say) const {
    const double factor = say / std::sqrt(variance_);
    for (std::size_t i = 0; i < scores.size(); ++i) scores[i] += factor * advantages_[i];
  }

 private:
  std::vector<double> advantages_;
  double variance_ = negligible;
};

class Blend final : public Combiner {
 public:
  Blend(std::vector<double> head_starts, double eagerness)
      : head_starts_{std::move(head_starts)}, eagerness_{eagerness} {}

  double combine(const Ballot& ballot) override {
    weights_ = head_starts_;
    overall_.credit(weights_, eagerness_ * overall_say);
    ledger(ballot.situation).credit(weights_, eagerness_ * situation_say);
    const double best = std::ranges::max(weights_);
    for (double& weight : weights_) weight = std::exp(static_cast<float>(weight - best));
    return trimmed_mean(ballot.guesses, weights_);
  }

  void score(const Ballot& ballot, double outcome) override {
    const double error = outcome - ballot.result;
    const double pull = error == 0 ? 0 : std::copysign(pull_credit, error);
    double squares = 0;
    for (std::size_t i = 0; i < size(); ++i) {
      const double guess = ballot.guesses[i];
      advantages_[i] = (1 - pull_credit) * (std::abs(error) - std::abs(outcome - guess)) +
                       pull * (guess - ballot.result);
      squares += advantages_[i] * advantages_[i];
    }
    const double variance = squares / static_cast<double>(size());
    overall_.add(advantages_, variance);
    ledger(ballot.situation).add(advantages_, variance);
  }

  std::vector<double> shares() const override {
    std::vector<double> shares = weights_;
    for (double& share : shares) share /= sum(weights_);
    return shares;
  }

 private:
  std::size_t size() const { return head_starts_.size(); }
  Ledger& ledger(Situation situation) { return by_situation_[static_cast<std::size_t>(situation)]; }

  std::vector<double> head_starts_;
  double eagerness_;
  Ledger overall_{size()};
  std::array<Ledger, 3> by_situation_{overall_, overall_, overall_};
  std::vector<double> weights_ = std::vector<double>(size(), 1);
  std::vector<double> advantages_ = std::vector<double>(size());
};

}  // namespace

std::unique_ptr<Combiner> blend(std::vector<double> head_starts, double eagerness) {
  return std::make_unique<Blend>(std::move(head_starts), eagerness);
}

}  // namespace isobar::forecast

#include <algorithm>
#include <cmath>

#include "forecast/combiner.h"

namespace isobar::forecast {
namespace {

class Selection final : public Combiner {
 public:
  explicit Selection(std::size_t members) : errors_(members) {}

  double combine(const Ballot& ballot) override { return ballot.guesses[best()]; }

  void score(const Ballot& ballot, double outcome) override {
    for (std::size_t i = 0; i < errors_.size(); ++i)
      errors_[i] += std::abs(outcome - ballot.guesses[i]);
  }

  std::vector<double> shares() const override {
    std::vector<double> shares(errors_.size());
    shares[best()] = 1;
    return shares;
  }

 private:
  std::size_t best() const { return std::ranges::min_element(errors_) - errors_.begin(); }

  std::vector<double> errors_;
};

}  // namespace

std::unique_ptr<Combiner> selection(std::size_t members) {
  return std::make_unique<Selection>(members);
}

}  // namespace isobar::forecast

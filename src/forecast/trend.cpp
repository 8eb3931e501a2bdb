#include "forecast/predictors.h"
#include "forecast/windows.h"

namespace isobar::forecast {
namespace {

/// The last value plus the median of the latest changes: counters, filling disks, leaks.
class Trend final : public Predictor {
 public:
  double learn(const Past& past) override {
    changes_.push(past.values[0] - past.values[1]);
    return past.latest() + changes_.median();
  }

 private:
  SortedWindow changes_{9};
};

}  // namespace

std::unique_ptr<Predictor> trend() { return std::make_unique<Trend>(); }

}  // namespace isobar::forecast

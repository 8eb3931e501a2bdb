#include "forecast/daily_profile.h"
#include "forecast/predictors.h"

namespace isobar::forecast {
namespace {

constexpr double change_day_gain = 0.2;
constexpr double quick_gain = 0.6;

/// A quick level plus what this time of day usually adds to it: nightly jobs, office hours.
class DailyChange final : public Predictor {
 public:
  double learn(const Past& past) override {
    if (past.count == 1) level_ = past.latest();
    changes_.learn({past.time, past.latest() - level_});
    level_ += quick_gain * (past.latest() - level_);
    const WallTime next = past.time + past.step;
    return level_ + changes_.mean(next, next).value_or(0);
  }

 private:
  DailyProfile changes_{change_day_gain};
  double level_ = 0;
};

}  // namespace

std::unique_ptr<Predictor> daily_change() { return std::make_unique<DailyChange>(); }

}  // namespace isobar::forecast

#include <cmath>

#include "base/statistics.h"
#include "forecast/predictors.h"
#include "forecast/windows.h"

namespace isobar::forecast {
namespace {

// Distances are in units of Past::scale.
constexpr double least_gain = 0.07;
constexpr double pull_limit = 0.8;
constexpr double slack = 0.7;
constexpr double alarm = 3;
constexpr double evidence_limit = 2.5;  // Under slack + alarm, so one outlier is never a shift.
constexpr std::size_t longest_restart = 9;

/// A level that outliers barely move. Two cumulative sums (Page's test) watch for a lasting shift
/// either way, after which the level starts again from the samples since the shift.
class LevelWithShifts final : public Predictor {
 public:
  double learn(const Past& past) override {
    if (past.count == 1) level_ = past.latest();
    const double distance = (past.latest() - level_) / past.scale;
    level_ += warming(least_gain, ++age_) * clipped(distance, pull_limit) * past.scale;
    rise_.add(clipped(distance, evidence_limit));
    fall_.add(-clipped(distance, evidence_limit));
    if (const Run& run = rise_.sum > fall_.sum ? rise_ : fall_; run.sum > alarm) {
      age_ = std::min(run.length, longest_restart);
      level_ = median(std::vector(past.values.begin(), past.values.begin() + age_));
      rise_ = fall_ = {};
    }
    return level_;
  }

 private:
  struct Run {
    double sum = 0;
    std::size_t length = 0;

    void add(double evidence) {
      sum = std::max(0.0, sum + evidence - slack);
      length = sum > 0 ? length + 1 : 0;
    }
  };

  double level_ = 0;
  std::size_t age_ = 0;
  Run rise_;
  Run fall_;
};

}  // namespace

std::unique_ptr<Predictor> level_with_shifts() { return std::make_unique<LevelWithShifts>(); }

}  // namespace isobar::forecast

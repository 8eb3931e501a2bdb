#include "forecast/forecaster.h"

#include "base/random.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

TEST(Forecaster, BeatsTheLastValueOnNoiseAndCoversNineInTen) {
  Random random{Seed{1}};
  forecast::Forecaster forecaster;
  EXPECT_FALSE(forecaster.next());
  double last = 50;
  forecaster.learn(last);
  double error = 0;
  double naive_error = 0;
  int covered = 0;
  for (int i = 0; i < 2000; ++i) {
    const double sample = random.between(40, 60);
    const forecast::Forecast next = forecaster.next().value();
    error += std::abs(sample - next.value);
    naive_error += std::abs(sample - std::exchange(last, sample));
    covered += static_cast<int>(next.low() <= sample && sample <= next.high());
    forecaster.learn(sample);
  }
  EXPECT_LT(error, 0.85 * naive_error);
  EXPECT_NEAR(covered, 1800, 70);
}

TEST(Forecaster, FollowsAShiftInLevel) {
  forecast::Series series(50, {.value = 100});
  series.insert(series.end(), 2, {.value = 20});
  EXPECT_EQ(forecast_of(series).value, 20);
}

}  // namespace
}  // namespace isobar::test

#include <numbers>

#include "base/random.h"
#include "forecast/outlook.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

using forecast::backtest;
using forecast::Method;
using forecast::Series;

template <class Shape>
Series series_of(int count, Shape shape, Seconds step = 10s) {
  Series series;
  for (int i = 0; i < count; ++i) series.push_back({WallTime{i * step}, 1.0 * shape(i)});
  return series;
}

/// Uneven times with repeats and gaps, and values of any size and sign.
Series any_series() {
  Series series;
  WallTime time;
  const double scale = *rc::gen::element(1e-30, 1.0, 1e60);
  for (const int value : *rc::gen::nonEmpty<std::vector<int>>()) {
    time += Seconds{*rc::gen::element(0, 1, 1, 1, 1, 1, 7, 100'000)};
    series.push_back({time, scale * (value % 50)});
  }
  return series;
}

TEST(Forecast, NoPredictionSeesItsOwnSampleOrALaterOne) {
  check_property([] {
    const Series series = any_series();
    const auto method = *rc::gen::element(Method::blend, Method::nws);
    const auto horizon = *rc::gen::element<std::size_t>(1, 3, 40);
    const auto first_changed = *rc::gen::inRange<std::size_t>(0, series.size());
    Series other = series;
    for (std::size_t i = first_changed; i < other.size(); ++i) {
      other[i].value = -1e70 * static_cast<double>(i + 1);
      if (i > first_changed) other[i].time += i * 1h;
    }
    const auto ours = backtest(series, horizon, method).trials;
    const auto theirs = backtest(other, horizon, method).trials;
    // Trial i is of sample i + 1.
    for (std::size_t i = 0; i < std::min(first_changed, ours.size()); ++i)
      RC_ASSERT(ours[i].forecast == theirs[i].forecast);
  });
}

TEST(Forecast, IsFiniteAndInsideItsInterval) {
  check_property([] {
    const Series series = any_series();
    const auto horizon = *rc::gen::element<std::size_t>(1, 5);
    const auto trials = backtest(series, horizon).trials;
    RC_ASSERT(trials.size() == series.size() - std::min(horizon, series.size()));
    for (const forecast::Trial& trial : trials) {
      RC_ASSERT(std::isfinite(trial.forecast.high - trial.forecast.low));
      RC_ASSERT(trial.forecast.covers(trial.forecast.value));
    }
  });
}

TEST(Forecast, IntervalsCoverNineInTenWhateverTheNoise) {
  for (const double tail : {1.0, 4.0, -0.7}) {
    Random random{Seed{1}};
    const Series series =
        series_of(3000, [&](int) { return std::pow(random.between(0, 1), tail); });
    for (const std::size_t horizon : {1, 10})
      EXPECT_NEAR(forecast::outlook_of(series, horizon).record.coverage, 0.9, 0.025) << tail;
  }
}

TEST(Forecast, BeatsNwsOnCyclesAndTrends) {
  Random random{Seed{2}};
  const auto ratio = [&](auto shape, Seconds step = 10s) {
    const auto outlook = forecast::outlook_of(
        series_of(2000, [&](int i) { return shape(i) + random.between(0, 1); }, step));
    return outlook.record.mean_error / outlook.nws_error;
  };
  EXPECT_LT(ratio([](int i) { return i % 12 == 0 ? 20 : 0; }), 0.3);
  EXPECT_LT(ratio([](int i) { return 5 * i; }), 0.2);
  EXPECT_LT(ratio([](int i) { return 10 * std::sin(i * std::numbers::pi / 10); }), 0.3);
  EXPECT_LT(ratio([](int) { return 0; }), 1.04);
}

TEST(Forecast, FollowsAShiftButNotAnOutlier) {
  Random random{Seed{3}};
  const auto next_after = [&](int high_samples) {
    return backtest(series_of(300 + high_samples,
                              [&](int i) { return random.between(9, 11) + (i >= 300 ? 100 : 0); }))
        .next.value;
  };
  EXPECT_NEAR(next_after(1), 10, 25);
  EXPECT_NEAR(next_after(5), 110, 5);
}

TEST(Forecast, AConstantIsForecastExactly) {
  const forecast::Backtest result = backtest(series_of(200, [](int) { return 0.1; }), 10);
  EXPECT_EQ(result.next, (forecast::Forecast{0.1, 0.1, 0.1}));
  EXPECT_NEAR(result.mean.value, 0.1, 1e-12);
}

TEST(Forecast, TheMeanOverAHorizonCountsBurstsThatTheNextValueLeavesOut) {
  Random random{Seed{4}};
  const auto result =
      backtest(series_of(3000, [&](int) { return random.below(10) == 0 ? 110 : 10; }), 200);
  EXPECT_NEAR(result.next.value, 10, 1);
  EXPECT_NEAR(result.mean.value, 20, 3);
}

TEST(Forecast, AShareStaysBetweenNoneAndAll) {
  Random random{Seed{5}};
  const Series series =
      series_of(900, [&](int i) { return i / 40 % 3 == 0 ? random.between(0, 1) : 1; });
  const forecast::Backtest result = backtest(series, 300);
  EXPECT_GE(result.mean.low, 0);
  EXPECT_LE(std::max(result.mean.high, result.next.high), 1);
}

TEST(Forecast, ACycleRunsOnThroughAGap) {
  Series series = series_of(404, [](int i) { return i % 8; });
  series.erase(series.end() - 4, series.end() - 1);
  EXPECT_NEAR(backtest(series).trials.back().forecast.value, series.back().value, 0.5);
}

TEST(Forecast, ALongSilenceWidensTheInterval) {
  const Series series = series_of(500, [](int i) { return 100 + 50 * std::sin(i / 40.0); });
  const auto width = [&](Seconds silence) {
    const forecast::Forecast next =
        backtest(series, 1, Method::blend, series.back().time + silence).next;
    return next.high - next.low;
  };
  EXPECT_GT(width(24h), 10 * width(10s));
}

TEST(Nws, FollowsTheMemberWithTheLeastErrorSoFar) {
  const auto ramp = backtest(series_of(100, [](int i) { return i; }), 1, Method::nws);
  EXPECT_EQ(ramp.shares[0].name, "last value");
  EXPECT_EQ(ramp.next.value, 99);
  const auto spiky =
      backtest(series_of(100, [](int i) { return i % 9 == 0 && i > 0 ? 50 : 5; }), 1, Method::nws);
  EXPECT_EQ(spiky.shares[0].name, "median of 3");
  EXPECT_EQ(spiky.next.value, 5);
}

TEST(SortedWindow, HasTheMedianOfTheLatestValues) {
  check_property([] {
    const auto length = *rc::gen::inRange<std::size_t>(1, 20);
    forecast::SortedWindow window{length};
    std::vector<double> all;
    for (const std::int8_t value : *rc::gen::arbitrary<std::vector<std::int8_t>>()) {
      window.push(all.emplace_back(value % 8));
      std::vector<double> latest(all.end() - std::min(length, all.size()), all.end());
      std::ranges::sort(latest);
      RC_ASSERT(window.median() ==
                (latest[latest.size() / 2] + latest[(latest.size() - 1) / 2]) / 2);
    }
  });
}

}  // namespace
}  // namespace isobar::test

#include "profile/profile.h"

#include <cmath>

#include "base/random.h"
#include "profile/ranges.h"
#include "profile/routine.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

using profile::Curve;
using profile::Sizes;
using Strings = std::vector<std::string>;
using Law = std::function<double(const Sizes&)>;

Curve fit_to(const Law& law, const Strings& ranges, double noise, std::uint64_t seed = 1) {
  Random random{Seed{seed}};
  std::vector<profile::Range> parsed;
  for (const std::string& range : ranges) parsed.push_back(profile::parse_range(range, 10));
  std::vector<Curve::Point> points;
  for (const Strings& values : combinations_of(parsed, 32)) {
    Sizes sizes;
    for (const std::string& value : values) sizes.push_back(std::stod(value));
    points.push_back({sizes, law(sizes) * (1 + noise * random.between(-1, 1))});
  }
  return Curve{points};
}

TEST(Curve, FindsTheLawBehindExactPoints) {
  const Strings names{"n", "m", "k"};
  const auto formula = [&](const Law& law, const Strings& ranges) {
    return fit_to(law, ranges, 0).formula(std::span{names}.first(ranges.size()));
  };
  EXPECT_EQ(formula([](const Sizes& s) { return 0.002 + 3e-9 * std::pow(s[0], 3); }, {"50..900"}),
            "0.002 + 3e-09 n^3");
  EXPECT_EQ(formula([](const Sizes& s) { return 5 * s[0] * std::log2(1 + s[0]); }, {"1kB..1GB"}),
            "5 n log n");
  EXPECT_EQ(formula([](const Sizes&) { return 7.0; }, {"1,2,3"}), "7");
  EXPECT_EQ(formula([](const Sizes& s) { return s[0] * s[0]; }, {"3,6"}), "1 n^2");
  EXPECT_EQ(formula([](const Sizes&) { return 8.0; }, {"4"}), "2 n");
  EXPECT_EQ(formula([](const Sizes& s) { return 9 + 2 * s[0] * s[1] * s[2]; },
                    {"1..30", "1..30", "1..30"}),
            "9 + 2 n m k");
}

TEST(Curve, PredictsBetweenAndBeyondNoisyPoints) {
  const Law law = [](const Sizes& s) {
    return 1e-3 + 4e-9 * s[0] * s[0] + 3e-11 * std::pow(s[0], 3);
  };
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const Curve curve = fit_to(law, {"100..3000"}, 0.03, seed);
    EXPECT_NEAR(curve.at({1234}) / law({1234}), 1, 0.05) << seed;
    EXPECT_NEAR(curve.at({5000}) / law({5000}), 1, 0.15) << seed;
    EXPECT_LT(curve.error(), 0.04);
  }
}

TEST(Curve, FollowsABendThatNoSumHas) {
  const Law law = [](const Sizes& s) { return s[0] * (s[0] < 1000 ? 1 : 3); };
  const Curve curve = fit_to(law, {"10..100000"}, 0);
  for (const double size : {50.0, 150.0, 8000.0, 50000.0})
    EXPECT_NEAR(curve.at({size}) / law({size}), 1, 0.1);
}

TEST(Pattern, MatchesWhatItFills) {
  const profile::Pattern pattern{{"mul", "--shape={m}x{n}.", "{m}", "{other}"}, {"m", "n"}};
  check_property([&](std::uint32_t m, std::uint32_t n) {
    const Strings values{std::to_string(m), std::to_string(n) + ".5"};
    RC_ASSERT(pattern.match(pattern.fill(values)) == values);
  });
  EXPECT_FALSE(pattern.match(Strings{"mul", "--shape=2x3.", "4", "{other}"}));
  EXPECT_FALSE(pattern.match(Strings{"mul", "--shape=2", "2", "{other}"}));
  EXPECT_THAT(error_of([] { profile::Pattern{{"mul", "{m}"}, {"m", "n"}}.check(); }),
              testing::HasSubstr("write {n}"));
}

TEST(Profile, OrdinaryRunsRefineItWithinItsBounds) {
  profile::Profile kept{"work", "fast", {{"work", "a b\n{n}", ""}, {"n"}}};
  const auto run = [&](double size, double seconds) {
    kept.refine({size}, {Seconds{seconds}, {1000}});
  };
  for (int i = 0; i < 5; ++i) run(10, 1);
  run(10, 100);
  EXPECT_LT(kept.observations.front().usage.cpu_time, 1.2s);
  for (int i = 0; i < 20; ++i) run(10, 3);
  EXPECT_NEAR(kept.observations.front().usage.cpu_time.count(), 3, 0.05);

  for (int size = 1000; size < 1100; ++size) run(size, 0.3 * size);
  const profile::Profile read =
      profile::from_properties(to_properties(kept)).value_or(profile::Profile{});
  ASSERT_EQ(read.observations.size(), profile::Profile::most_observations);
  EXPECT_EQ(read.pattern, kept.pattern);
  EXPECT_NEAR(profile::Model{read}.at({100}).cpu_time.count(), 30, 0.5);

  auto damaged = to_properties(kept);
  damaged["observations"] = "1,nan,1,1,1";
  EXPECT_FALSE(profile::from_properties(damaged));
}

TEST(Routine, AddsSequencesAndTakesTheLongestOfParallelParts) {
  const profile::Prices prices{
      [](const profile::Computation& call) { return Seconds{call.sizes.front()}; },
      [](const std::string&, std::size_t processes) {
        return 1.0 / static_cast<double>(processes);
      },
      [](std::span<const profile::Message> messages) {
        return messages.size() * (messages.front().size / megabits(8));
      }};
  const auto cost = [&](const char* text) { return cost_of(profile::parse_routine(text), prices); };
  EXPECT_EQ(cost("f(1)@a; f(2)@b;").total(), 3s);
  EXPECT_EQ(cost("f(1)@a | f(2)@b").total(), 2s);
  EXPECT_EQ(cost("f(1)@a | (f(2)@a)").total(), 3s);
  EXPECT_EQ(cost("(f(1)@a; f(2)@a) | f(2, 9)@n[1-4]").total(), 3s);
  const profile::RoutineCost product = cost("4 * (n[1-2]:n[1-2]:1MB; f(3)@n[1-2])");
  EXPECT_EQ(product.computing, 12s);
  EXPECT_EQ(product.communicating, 8s);
  for (const std::string& text : Strings{"", "f(1)", "f(0)@a", "f(1)@", "(a:b:1MB", "a:b",
                                         "f(1)@a f(1)@a", std::string(9999, '(')})
    EXPECT_NE(error_of([&] { cost(text.c_str()); }), "") << text;
}

}  // namespace
}  // namespace isobar::test

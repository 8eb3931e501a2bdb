#include "probes/goodput.h"

#include "probes/ticket.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

/// 100 ms, sampled each millisecond.
probes::Curve curve_of(const std::function<int(int)>& kilobytes_at) {
  probes::Curve curve;
  for (int ms = 0; ms <= 100; ++ms) {
    curve.times.emplace_back(ms * 1ms);
    curve.delivered.push_back({1000 * static_cast<std::uint64_t>(kilobytes_at(ms))});
  }
  return curve;
}

probes::Goodput estimate(const std::vector<probes::Curve>& curves) {
  return estimate_goodput(curves, 100ms, 60ms);
}

TEST(Goodput, IgnoresTheOpeningBurstAndLumpyAcknowledgements) {
  const probes::Goodput goodput = estimate({curve_of([](int ms) { return 500 + ms / 13 * 130; })});
  EXPECT_NEAR(goodput.rates[0] / megabits(80), 1, 0.01);
}

TEST(Goodput, SumIsSteadyWhileSharesSwing) {
  const probes::Goodput goodput =
      estimate({curve_of([](int ms) { return ms < 70 ? 9 * ms : 630 + (ms - 70); }),
                curve_of([](int ms) { return ms < 70 ? ms : 70 + 9 * (ms - 70); })});
  EXPECT_TRUE(goodput.is_steady);
  EXPECT_NEAR((goodput.rates[0] + goodput.rates[1]) / megabits(80), 1, 1e-6);
}

TEST(Goodput, RampAndSilenceAreNotSteady) {
  EXPECT_FALSE(estimate({curve_of([](int ms) { return ms * ms; })}).is_steady);
  EXPECT_FALSE(estimate({curve_of([](int) { return 0; })}).is_steady);
}

TEST(Ticket, AdmitsToOneHostInOneSession) {
  const HostId host = HostId::from_bytes("host");
  const std::string hello = probes::Ticket{"secret", host}.hello(probes::Purpose::flow);
  EXPECT_TRUE((probes::Ticket{"secret", host}.is_genuine(hello)));
  EXPECT_FALSE((probes::Ticket{"other", host}.is_genuine(hello)));
  EXPECT_FALSE((probes::Ticket{"secret", HostId::from_bytes("other")}.is_genuine(hello)));
}

}  // namespace
}  // namespace isobar::test

#include "sim/gossip_run.h"

#include "sim/generators.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

using sim::Knowledge;

sim::GossipResult gossip_on(const sim::PlatformChoice& choice,
                            const sim::GossipScenario& scenario) {
  return run_gossip(sim::load_platform(choice, Seed{1}), scenario, Seed{1});
}

double rate_from(const sim::GossipResult& result, Seconds from) {
  return mean_of(result.curve, &Knowledge::mean, from).value_or(0);
}

TEST(Simulator, EveryGeneratorJoinsItsHosts) {
  check_property([] {
    const sim::PlatformChoice choice{
        .source = std::string{*rc::gen::elementOf(sim::generator_names)},
        .hosts = *rc::gen::inRange<std::size_t>(1, 60)};
    const sim::Platform platform =
        sim::load_platform(choice, {*rc::gen::arbitrary<std::uint64_t>()});
    RC_ASSERT(platform.hosts.size() == choice.hosts);
    for (HostIndex host = 1; host < choice.hosts; ++host)
      RC_ASSERT(platform.way({host, 0}).has_value());
  });
}

TEST(Simulator, AWaveLeavesRecordsHalfARefreshOld) {
  EXPECT_NEAR(rate_from(gossip_on({.hosts = 40}, {.duration = 200s}), 100s), 1 - 5.0 / 150, 0.003);
}

TEST(Simulator, TimeInTransitAgesRecords) {
  const sim::PlatformChoice slow{.hosts = 40, .host_rate = megabits(0.05)};
  EXPECT_LT(rate_from(gossip_on(slow, {.duration = 200s}), 100s), 0.96);
}

TEST(Simulator, HeartbeatsCountAsBytes) {
  const sim::GossipResult result = gossip_on({.hosts = 10}, {.duration = 100s, .resource = {}});
  EXPECT_GE(result.hosts.front().sent.count, 100 * 64);
}

TEST(Simulator, OnlyAdaptiveRoutesAroundDeadHeads) {
  sim::GossipScenario scenario{
      .duration = 300s, .failing = 0.1, .fails_busiest = true, .fail_at = 100s};
  EXPECT_GT(rate_from(gossip_on({.hosts = 50}, scenario), 100s), 0.95);
  scenario.settings.policy = "hierarchical";
  EXPECT_LT(rate_from(gossip_on({.hosts = 50}, scenario), 260s), 0.7);
}

// More hosts than a small grid has, so that news and regrouping go in batches.
TEST(Simulator, HostsThatReturnAreKnownAgain) {
  const sim::GossipResult result =
      gossip_on({.hosts = 130}, {.duration = 70s, .failing = 0.1, .fail_at = 15s, .downtime = 20s});
  EXPECT_EQ(std::ranges::min(result.curve, {}, &Knowledge::running).running, 117);
  EXPECT_EQ(result.curve.back().running, 130);
  EXPECT_GT(result.curve.back().least, 0.92);
}

}  // namespace
}  // namespace isobar::test

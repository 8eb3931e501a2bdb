#include "network/cost.h"

#include "network/collectives.h"
#include "network/outliers.h"
#include "support/checks.h"
#include "support/model_testbed.h"
#include "support/small_map.h"

namespace isobar::test {
namespace {

using network::Transfer;

constexpr Bytes ten_megabytes{10'000'000};

TEST(Cost, FlowsShareALinkAndSpeedUpWhenOneEnds) {
  const network::Map map = small_map();
  const std::vector<Transfer> transfers{
      {{0, 2}, ten_megabytes}, {{1, 3}, {20'000'000}}, {{2, 0}, ten_megabytes}};
  const auto costs = predict(map, transfers);
  EXPECT_NEAR(costs[0].duration.count(), 4, 1e-3);
  EXPECT_NEAR(costs[1].duration.count(), 6, 1e-3);
  EXPECT_NEAR(costs[2].duration.count(), 1, 1e-3);
  EXPECT_EQ(map.links[costs[0].limit.value()].name, "a to b");
  EXPECT_TRUE(costs[0].shares_limit);
  EXPECT_FALSE(costs[2].shares_limit);
  EXPECT_LT(costs[1].low, costs[1].duration);
  EXPECT_GT(costs[1].high, costs[1].duration);
}

TEST(Cost, HabitsOnTheMapDecideTheShares) {
  network::Map map = small_map(30ms);
  const auto first_of = [&](const std::vector<Transfer>& transfers) {
    return predict(map, transfers).front().duration.count();
  };
  constexpr Bytes gigabyte{1'000'000'000};
  constexpr Bytes endless{1'000'000'000'000};
  // Round trips of 10 and 40 ms split the sender's link four to one.
  map.habits = {.favours_short_paths = true, .added_delay = 10ms};
  EXPECT_NEAR(first_of({{{0, 1}, gigabyte}, {{0, 2}, endless}}), 100, 0.5);
  // Its acknowledgements wait on the link that the other two fill.
  map.habits = {.acknowledgements = 0.05};
  EXPECT_NEAR(first_of({{{1, 0}, gigabyte}, {{0, 1}, endless}, {{0, 1}, endless}}), 164, 0.5);
  map.habits = {.window = {30'000}};
  EXPECT_NEAR(first_of({{{0, 2}, gigabyte}}), 1000, 0.5);
  map.habits = {};
  map.links.front().is_per_stream = true;
  EXPECT_NEAR(first_of({{{0, 2}, gigabyte}, {{1, 3}, endless}}), 200, 0.5);
}

TEST(Cost, SmallTransfersPayInRoundTrips) {
  // 100 kB takes three windows: 14, 29 and 57 kB. The handshake and the last way add one and a
  // half.
  const std::vector<Transfer> transfers{{{0, 2}, {100'000}}, {{2, 0}, {0}}};
  const auto costs = predict(small_map(100ms), transfers);
  EXPECT_NEAR(costs[0].duration.count(), 0.36, 0.01);
  EXPECT_NEAR(costs[1].duration.count(), 0.15, 1e-3);
}

TEST(Cost, OnlyTrafficThatIsNewAndCrossesCompetes) {
  network::Map map = small_map();
  const std::vector<Transfer> transfer{{{1, 3}, ten_megabytes}};
  const std::vector<network::HostTraffic> local{{megabits(10), {}}, {{}, megabits(10)}, {}, {}};
  const std::vector<network::HostTraffic> crossing{{megabits(10), {}}, {}, {{}, megabits(10)}, {}};
  EXPECT_NEAR(predict(map, transfer, local)[0].duration.count(), 2, 1e-3);
  EXPECT_NEAR(predict(map, transfer, crossing)[0].duration.count(), 80 / 30.0, 1e-3);
  map.links[0].background = megabits(10);
  EXPECT_NEAR(predict(map, transfer, crossing)[0].duration.count(), 2, 1e-3);
}

TEST(Cost, CollectivesCrossTheUplinkAsOftenAsTheyMust) {
  const network::Map map = small_map();
  const auto seconds = [](const auto& costs) {
    return network::last_to_finish(costs).duration.count();
  };
  EXPECT_NEAR(seconds(predict(map, broadcast_chain(map, 1, map.all(), ten_megabytes))), 2, 1e-3);
  EXPECT_NEAR(seconds(predict(map, network::exchange(map.all(), {2}, ten_megabytes))), 4, 1e-3);
  EXPECT_NEAR(seconds(predict(map, network::exchange(map.all(), map.all(), ten_megabytes))), 8,
              1e-3);
}

TEST(Cost, UnmappedPathIsAnError) {
  const network::Map map = with_hosts(small_map(), {"a1", "new"});
  const std::vector<Transfer> transfer{{{0, 1}, ten_megabytes}};
  EXPECT_THAT(error_of([&] { predict(map, transfer); }), testing::HasSubstr("has not been mapped"));
}

TEST(Cost, AgreesWithAnIndependentModelEvenInACrowd) {
  Random random{Seed{3}};
  const TrueNetwork network = random_network(Shape::deep_tree, 40, 6, random);
  network::Map map{.hosts = std::vector<network::MapHost>(40), .anchor_round_trips = {{0s}}};
  std::map<TrueNetwork::Wire, network::PathSet> crossing;
  for (const Transfer& each : network::exchange(map.all(), map.all(), {})) {
    for (const auto wire : network.route(each.path))
      crossing[wire].blocks.push_back({{each.path.from}, {each.path.to}});
  }
  for (const auto& [wire, paths] : crossing)
    map.links.push_back({.paths = paths, .capacity = network.capacity(wire)});

  std::vector<Transfer> transfers;
  while (transfers.size() < 200) {
    std::ranges::copy(random_transfers(40, random), std::back_inserter(transfers));
    const auto costs = predict(map, transfers);
    const std::vector<Seconds> truth = network.finish_times(transfers);
    for (std::size_t i = 0; i < transfers.size(); ++i) {
      ASSERT_NEAR(costs[i].duration / truth[i], 1, transfers.size() < 48 ? 1e-5 : 0.06);
    }
  }
}

TEST(Outliers, SlowHostIsNamedInWords) {
  network::Map map = small_map();
  EXPECT_THAT(find_outliers(map), testing::IsEmpty());
  map.links[2].capacity = megabits(10);
  EXPECT_THAT(find_outliers(map),
              testing::ElementsAre(testing::StartsWith("a1 sends at a tenth of its neighbours")));
}

}  // namespace
}  // namespace isobar::test

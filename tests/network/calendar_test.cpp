#include "broadcast/reservations.h"
#include "broadcast/sources.h"
#include "support/checks.h"
#include "support/small_map.h"

namespace isobar::test {
namespace {

using network::Calendar;
using network::Slot;

constexpr WallTime noon{1e9 * 1s};
const std::vector<network::Path> a1_to_b1{{0, 2}};

std::vector<directory::Host> hosts_of(const network::Map& map,
                                      const directory::HostRecord& first = {}) {
  std::vector<directory::Host> hosts;
  for (const network::MapHost& host : map.hosts) {
    directory::HostRecord record = hosts.empty() ? first : directory::HostRecord{};
    record.name = host.name;
    record.id = HostId::from_bytes(host.name);
    hosts.push_back({std::make_shared<directory::HostRecord>(record)});
  }
  return hosts;
}

TEST(Calendar, OffersTheFirstGapThatIsLongEnough) {
  const network::Map map = small_map();
  Calendar calendar{map};
  calendar.add({1, 3}, {noon, noon + 10s, megabits(30)});
  calendar.add({1, 3}, {noon + 15s, noon + 20s, megabits(30)});
  EXPECT_EQ(calendar.earliest(a1_to_b1, noon, megabits(5), 60s).start, noon);
  EXPECT_EQ(calendar.earliest(a1_to_b1, noon, megabits(20), 5s).start, noon + 10s);
  EXPECT_EQ(calendar.earliest(a1_to_b1, noon, megabits(20), 6s).start, noon + 20s);
  const std::vector<network::Path> back{{2, 0}};
  EXPECT_EQ(calendar.earliest(back, noon, megabits(70), 60s).start, noon);
}

TEST(Calendar, AVolumeTakesWhatIsFreeAndPathsShareTheirLink) {
  const network::Map map = small_map();
  Calendar calendar{map};
  calendar.add({1, 3}, {noon, noon + 10s, megabits(28)});
  const std::vector<Slot> slots = calendar.soonest(a1_to_b1, noon, {55'000'000}, megabits(1000));
  ASSERT_EQ(slots.size(), 2);
  EXPECT_NEAR(slots[0].rate.bits_per_second, 8e6, 1);
  EXPECT_NEAR((slots[1].end - noon).count(), 20, 1e-3);
  const std::vector<network::Path> both{{0, 2}, {1, 3}};
  EXPECT_NEAR(calendar.most(both).bits_per_second, 18e6, 1);
}

TEST(Calendar, WhatItOffersNeverOverbooksALink) {
  check_property([](const std::vector<std::array<std::uint8_t, 5>>& wishes) {
    const network::Map map = small_map();
    Calendar calendar{map};
    for (const auto& [from, step, wait, amount, length] :
         std::span{wishes}.first(std::min(wishes.size(), 20UL))) {
      const std::vector<network::Path> path{{from % 4U, (from % 4U + 1 + step % 3U) % 4U}};
      const WallTime start = noon + Seconds{wait};
      const Bandwidth rate = std::min(megabits(1 + amount % 100), calendar.most(path));
      const Bytes volume{(length + 1) * 1'000'000UL};
      const std::vector<Slot> slots =
          step % 2 == 0 ? calendar.soonest(path, start, volume, rate)
                        : std::vector{calendar.earliest(path, start, rate, volume / rate)};
      double bits = 0;
      for (const Slot& slot : slots) {
        RC_ASSERT(slot.start >= start && slot.rate <= rate);
        bits += slot.rate.bits_per_second * (slot.end - slot.start).count();
        calendar.add(path.front(), slot);
      }
      RC_ASSERT(bits > 0.999 * volume.bits());
    }
    for (network::LinkIndex link = 0; link < map.links.size(); ++link)
      RC_ASSERT(!calendar.is_overbooked(link, {noon, WallTime::max()}));
  });
}

TEST(Calendar, CostAndPaceKeepToWhatIsLeft) {
  const network::Map map = small_map();
  const auto hosts = hosts_of(
      map, {.reservations = {{"r", "ann", "a2", "b2", noon + 2s, noon + 7s, megabits(30.4)}}});
  // 80 Mbit in 2 s, 40 at 8 Mbit/s in 5 s, and 40 in the last second.
  const network::Transfer copy{{0, 2}, {20'000'000}};
  const auto costs = broadcast::predict(map, {&copy, 1}, broadcast::load_on(map, hosts, noon));
  EXPECT_NEAR(costs.front().duration.count(), 8, 0.01);

  const auto pace = [&](const broadcast::Paced& hop, Seconds time) {
    return broadcast::pace_of(map, hosts, hop, noon + time);
  };
  EXPECT_NEAR(pace({"a1", "b1"}, 3s).bits_per_second, 8e6, 1);
  EXPECT_EQ(pace({"a2", "b2", "r"}, 3s), megabits(30.4));
  EXPECT_FALSE(pace({"a1", "b1"}, 1s).is_limited());
  EXPECT_FALSE(pace({"b1", "a1"}, 3s).is_limited());
}

TEST(Replicas, AFetchSplitsOnlyOverPathsThatDoNotCompete) {
  network::Map map = small_map();
  const auto sources = [&](std::initializer_list<const char*> names, Bytes size = {100'000'000}) {
    std::vector<HostId> holders;
    for (const char* name : names) holders.push_back(HostId::from_bytes(name));
    return broadcast::choose_sources(map, hosts_of(map), holders, "b1", size, noon);
  };
  EXPECT_EQ(sources({"a1", "a2"}).size(), 1);
  ASSERT_EQ(sources({"a1", "b2"}).size(), 1);
  EXPECT_EQ(sources({"a1", "b2"}).front().holder, HostId::from_bytes("b2"));

  std::ranges::find(map.links, "b2 out", &network::Link::name)->capacity = megabits(10);
  const std::vector<broadcast::Portion> split = sources({"a1", "a2", "b2"});
  ASSERT_EQ(split.size(), 2);
  EXPECT_EQ(split.back().holder, HostId::from_bytes("b2"));
  EXPECT_NEAR(split.back().share, 0.2, 0.001);
  EXPECT_EQ(sources({"a1", "b2"}, {1000}).size(), 1);
}

TEST(Replicas, GoToSitesThatHaveNoneFirst) {
  const auto keeper = [](const std::string& name) {
    return broadcast::Keeper{HostId::from_bytes(name), name.substr(0, 1)};
  };
  const std::vector holders{keeper("a1"), keeper("c1")};
  for (const char* name : {"x", "y", "z"}) {
    EXPECT_EQ(
        broadcast::replica_order(name, {keeper("a2"), keeper("b1"), keeper("c2")}, holders)[0],
        keeper("b1").id);
  }
}

}  // namespace
}  // namespace isobar::test

#include "base/host_list.h"
#include "support/checks.h"
#include "support/memory_grid.h"

namespace isobar::test {
namespace {

using directory::State;

TEST(Membership, JoinersAreSoonKnownToAll) {
  MemoryGrid grid{Seed{1}, expand_host_list("n[1-40]")};
  grid.run_for(1s);
  EXPECT_TRUE(grid.is_whole());
  EXPECT_EQ(grid.deaths_declared(), 0);
}

TEST(Membership, CrashedHostIsDeclaredDeadAndRejoinsFromItsStore) {
  MemoryGrid grid{Seed{2}, expand_host_list("n[1-12]")};
  grid.run_for(5s);
  grid.crash("n1");
  grid.run_for(8s);
  EXPECT_TRUE(grid.all_see("n1", State::dead));
  EXPECT_TRUE(grid.all_see("n2", State::alive));

  grid.restart("n1");
  grid.run_for(1s);
  EXPECT_TRUE(grid.is_whole());
}

TEST(Membership, HostThatLeavesIsNotCalledDead) {
  MemoryGrid grid{Seed{3}, expand_host_list("n[1-8]")};
  grid.run_for(5s);
  grid.leave("n4");
  grid.run_for(30s);
  EXPECT_TRUE(grid.all_see("n4", State::left));
  EXPECT_EQ(grid.deaths_declared(), 0);
}

TEST(Membership, ShortStallKillsNobody) {
  MemoryGrid grid{Seed{4}, expand_host_list("n[1-8]")};
  grid.run_for(5s);
  grid.stall("n3", 3500ms);
  grid.run_for(20s);
  EXPECT_TRUE(grid.is_whole());
  EXPECT_EQ(grid.deaths_declared(), 0);
}

TEST(Membership, PartitionHealsByItself) {
  MemoryGrid grid{Seed{5}, expand_host_list("n[1-10]")};
  grid.run_for(5s);
  grid.partition({"n1", "n2", "n3"});
  grid.run_for(30s);
  EXPECT_EQ(grid.view("n1", "n7").value().state, State::dead);
  EXPECT_EQ(grid.view("n1", "n2").value().state, State::alive);

  const std::size_t deaths = grid.deaths_declared();
  grid.heal();
  grid.run_for(5s);
  EXPECT_TRUE(grid.is_whole());
  EXPECT_EQ(grid.deaths_declared(), deaths);
}

TEST(Membership, LoadSpreadsOverFewConnections) {
  MemoryGrid grid{Seed{6}, expand_host_list("n[1-64]")};
  grid.run_for(5s);
  grid.take_widest_fan_out();
  grid.set_status("n9", {.cpus = 4, .cpu_available = 0.5});
  grid.run_for(8s);
  EXPECT_EQ(grid.view("n40", "n9").value().record->status.cpu_available, 0.5);
  EXPECT_LE(grid.take_widest_fan_out(), 6);
}

TEST(Membership, ConvergesAfterRandomFaults) {
  const std::vector<std::string> names = expand_host_list("n[1-9]");
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random{Seed{seed}};
    MemoryGrid grid{Seed{seed}, names};
    grid.run_for(2s);
    grid.break_chance = 0.1;
    for (int fault = 0; fault < 8; ++fault) {
      const std::string victim = random.pick(names);
      const std::vector<std::string> side = random.sample(names, random.below(5));
      grid.partition({side.begin(), side.end()});
      random.below(2) == 0 ? grid.crash(victim) : grid.leave(victim);
      grid.run_for(Seconds{random.between(0, 10)});
      grid.restart(victim);
      grid.run_for(Seconds{random.between(0, 3)});
    }
    grid.heal();
    grid.break_chance = 0;
    grid.run_for(15s);
    EXPECT_TRUE(grid.is_whole()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace isobar::test

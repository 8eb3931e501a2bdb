#include "placement/best_host.h"

#include "support/checks.h"

namespace isobar::test {
namespace {

directory::Host host(std::string name, const directory::Status& status,
                     directory::State state = directory::State::alive) {
  return {
      std::make_shared<directory::HostRecord>(directory::HostRecord{
          .name = std::move(name), .admission = {"owner"}, .slots = status.cpus, .status = status}),
      state};
}

TEST(BestHost, PrefersAFreeSlotThenAFreeCoreThenMoreOfThem) {
  Random random{Seed{1}};
  std::vector hosts{
      host("dead", {.cpus = 64, .cpu_available = 1, .idle_cpus = 64}, directory::State::dead),
      host("full", {.cpus = 2, .cpu_available = 1, .idle_cpus = 2, .running = 2}),
      host("loaded", {.cpus = 32, .cpu_available = 0.6})};
  const auto best = [&](const char* name = "owner", const char* where = "") {
    const access::Identity user{
        .role = access::Role::user, .name = name, .rights = {access::Right::run}};
    return placement::best_host({hosts, {}, {}, {}}, {.where = where}, user, random).record->name;
  };
  EXPECT_EQ(best(), "loaded");
  hosts.push_back(host("small", {.cpus = 2, .cpu_available = 1, .idle_cpus = 2}));
  EXPECT_EQ(best(), "small");
  hosts.push_back(host("large", {.cpus = 8, .cpu_available = 1, .idle_cpus = 6}));
  EXPECT_EQ(best(), "large");
  EXPECT_EQ(best("owner", "cpus < 8"), "small");
  EXPECT_THAT(error_of([&] { best("guest"); }), testing::HasSubstr("--allow-user guest"));
}

}  // namespace
}  // namespace isobar::test

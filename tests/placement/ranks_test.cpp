#include "placement/ranks.h"

#include "support/checks.h"
#include "support/small_map.h"

namespace isobar::test {
namespace {

/// `slots` follows the hosts of the small map.
std::string ranks_on(const network::Map& map, std::vector<std::uint32_t> slots,
                     std::uint32_t ranks) {
  std::vector<directory::Host> hosts;
  for (const network::MapHost& host : map.hosts)
    hosts.push_back(
        {std::make_shared<directory::HostRecord>(directory::HostRecord{.name = host.name})});
  const directory::Directory grid{hosts, {}, {}, {}};
  std::vector<placement::Estimate> offers;
  for (std::size_t i = 0; i < hosts.size(); ++i)
    offers.push_back({.host = &hosts[i], .capacity = {slots[i]}});
  std::string text;
  for (const auto& block : placement::place_ranks(grid, &map, offers, ranks))
    text += fmt::format("{}:{} ", block.host->record->name, block.ranks);
  return text;
}

TEST(Ranks, StayCloseAndFollowTheMap) {
  network::Map map = small_map(10ms);
  map.hosts[1].name = "c2";
  EXPECT_EQ(ranks_on(map, {4, 1, 3, 3}, 4), "a1:4 ");
  EXPECT_EQ(ranks_on(map, {4, 1, 3, 3}, 6), "b1:3 b2:3 ");
  EXPECT_EQ(ranks_on(map, {4, 2, 3, 0}, 5), "a1:4 c2:1 ");
  EXPECT_EQ(ranks_on(map, {1, 1, 2, 1}, 0), "a1:1 c2:1 b1:2 b2:1 ");
  EXPECT_THAT(error_of([&] { ranks_on(map, {1, 1, 1, 1}, 5); }),
              testing::HasSubstr("4 free slots"));

  map.relayed = network::PathSet::of({{0, 1}, network::Direction::out}, map.all());
  EXPECT_EQ(ranks_on(map, {1, 1, 2, 1}, 0), "b1:2 b2:1 ");
}

}  // namespace
}  // namespace isobar::test

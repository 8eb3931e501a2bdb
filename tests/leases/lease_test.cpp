#include "leases/claims.h"
#include "leases/lease_table.h"
#include "support/checks.h"
#include "support/small_map.h"

namespace isobar::test {
namespace {

using Names = std::vector<std::string>;
using testing::ElementsAre;
using testing::Pair;

TEST(LeaseTable, GrantsAllOrNothingUntilReleasedOrExpired) {
  leases::LeaseTable table;
  const Instant start{};
  EXPECT_EQ(table.acquire(Names{"a", "b"}, 1, start + 10s, start), std::nullopt);
  EXPECT_EQ(table.acquire(Names{"c", "b"}, 2, start + 10s, start), "b");
  EXPECT_EQ(table.acquire(Names{"c"}, 3, start + 20s, start), std::nullopt);
  EXPECT_EQ(table.acquire(Names{"b"}, 2, start + 20s, start + 10s), std::nullopt);
  EXPECT_EQ(table.acquire(Names{"a", "b"}, 1, start + 20s, start + 11s), "b");
  table.release(3);
  EXPECT_EQ(table.acquire(Names{"c"}, 1, start + 20s, start + 11s), std::nullopt);
}

TEST(Claims, ProbesOnOneLinkMeetAtOneArbiter) {
  const network::Map map = small_map();
  const std::set<std::string> live{"a1", "a2", "b1", "b2"};
  EXPECT_THAT(leases::claims_for({"a2", "b2"}, &map, live),
              ElementsAre(Pair("a1", Names{"link 1"}), Pair("a2", Names{"host a2"}),
                          Pair("b1", Names{"link 2"}), Pair("b2", Names{"host b2"})));
  EXPECT_THAT(leases::claims_for({"a1", "b1"}, &map, live)["a1"], ElementsAre("host a1", "link 1"));
  EXPECT_EQ(leases::claims_for({"a1", "a2"}, &map, live).size(), 2);
  EXPECT_THAT(leases::claims_for({"a2", "b2"}, &map, {"a2", "b2"})["a2"],
              ElementsAre("host a2", "link 1"));
}

}  // namespace
}  // namespace isobar::test

#include "broadcast/tree.h"

#include "broadcast/load.h"
#include "network/collectives.h"
#include "support/checks.h"
#include "support/small_map.h"

namespace isobar::test {
namespace {

constexpr Bytes payload{10'000'000};

directory::Host member(std::string name, std::string address = "",
                       std::vector<directory::Booking> bookings = {}) {
  return {std::make_shared<directory::HostRecord>(
      directory::HostRecord{.name = std::move(name),
                            .addresses = {std::move(address)},
                            .bookings = std::move(bookings)})};
}

void set_capacity(network::Map& map, const std::string& link, double rate) {
  std::ranges::find(map.links, link, &network::Link::name)->capacity = megabits(rate);
}

double broadcast_seconds(const network::Map& map, HostIndex root) {
  const auto hops = broadcast::tree_on(map, root, map.all(), payload);
  return network::last_to_finish(broadcast::predict_relayed(map, hops, {})).duration.count();
}

TEST(Broadcast, SlowSenderPassesNothingOn) {
  network::Map map = small_map();
  EXPECT_NEAR(broadcast_seconds(map, 0), 2, 1e-3);
  set_capacity(map, "b1 out", 5);
  EXPECT_NEAR(broadcast_seconds(map, 0), 2, 1e-3);
  set_capacity(map, "a2 out", 5);
  EXPECT_NEAR(broadcast_seconds(map, 0), 2, 1e-3);
}

TEST(Broadcast, TreeFeedsEveryHostOnceAndIsNeverSlowerThanTheChain) {
  check_property([] {
    network::Map map = small_map();
    for (network::Link& link : map.links) link.capacity = megabits(*rc::gen::element(5, 40, 100));
    const auto root = *rc::gen::element<HostIndex>(0, 1, 2, 3);
    HostSet fed{root};
    for (const network::Transfer& hop : broadcast::tree_on(map, root, map.all(), payload)) {
      RC_ASSERT(fed.contains(hop.path.from) && !fed.contains(hop.path.to));
      fed.insert(hop.path.to);
    }
    RC_ASSERT(fed == map.all());
    const auto chain = network::broadcast_chain(map, root, map.all(), payload);
    RC_ASSERT(broadcast_seconds(map, root) <=
              network::last_to_finish(network::predict(map, chain)).duration.count() * 1.001);
  });
}

TEST(Broadcast, WithNoMapItFinishesEachSubnetBeforeTheNext) {
  const directory::Directory grid{{member("n1", "10.2.0.2:7447"), member("n2", "10.1.0.2:7447"),
                                   member("n3", "10.2.0.3:7447"), member("n4", "10.1.0.3:7447")},
                                  {},
                                  {},
                                  {}};
  const std::vector<directory::Host>& hosts = grid.hosts();
  std::string order;
  for (const auto& [from, to] :
       broadcast::plan(grid, {}, hosts.data(), {&hosts[3], &hosts[2], &hosts[1]}))
    order += (from != nullptr ? from->record->name : "") + ">" + to->record->name + " ";
  EXPECT_EQ(order, ">n3 n3>n2 n2>n4 ");
}

TEST(Load, BookedCopySharesItsLinksUntilItEndsOrExpires) {
  const network::Map map = small_map();
  const auto seconds_beside = [&](Bytes left, Bandwidth limit, Seconds age) {
    const std::vector hosts{
        member("b1", "", {{"a1", "b1", left, megabits(40), limit, WallTime{}}})};
    const std::vector<network::Transfer> transfer{{{1, 3}, payload}};
    return broadcast::predict(map, transfer, broadcast::load_on(map, hosts, WallTime{age}))[0]
        .duration.count();
  };
  EXPECT_NEAR(seconds_beside({1'000'000'000}, Bandwidth::unlimited(), 0s), 4, 1e-3);
  EXPECT_NEAR(seconds_beside(payload, Bandwidth::unlimited(), 1s), 3, 1e-3);
  EXPECT_NEAR(seconds_beside({1'000'000'000}, megabits(8), 0s), 2.5, 1e-3);
  EXPECT_NEAR(seconds_beside({1'000'000'000}, Bandwidth::unlimited(), 1min), 2, 1e-3);
}

TEST(Load, CopyCorrectsTheMapOnlyWhenItDisagrees) {
  const auto rate_after = [](double measured) {
    const auto map = broadcast::learn_from_copy(small_map(), {0, 2}, megabits(measured), {});
    return map ? network::Router{*map}.rate({1, 3}).bits_per_second : 0;
  };
  EXPECT_EQ(rate_after(39), 0);
  EXPECT_NEAR(rate_after(20), 20e6, 1e6);
  EXPECT_NEAR(rate_after(80), 80e6, 1e6);
}

}  // namespace
}  // namespace isobar::test

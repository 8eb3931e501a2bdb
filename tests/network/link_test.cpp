#include "network/map.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

TEST(Link, BelievesAChangeAtOnceWhateverCameBefore) {
  check_property([] {
    network::Link link;
    for (const int noise : *rc::gen::container<std::vector<int>>(rc::gen::inRange(-20, 20)))
      link.learn(megabits(100 + noise / 10.0));
    link.learn(megabits(10));
    RC_ASSERT(link.capacity.bits_per_second == 10e6);
  });
}

}  // namespace
}  // namespace isobar::test

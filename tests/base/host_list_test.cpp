#include "base/host_list.h"

#include "base/host_set.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(HostList, ExpandsRanges) {
  EXPECT_THAT(expand_host_list("n[08-10],gpu2"), ElementsAre("n08", "n09", "n10", "gpu2"));
  EXPECT_THAT(expand_host_list("n[1-2,7] n1,n01"), ElementsAre("n1", "n2", "n7", "n01"));
  EXPECT_THAT(expand_host_list("r[1-2]n[0-4/4].x"),
              ElementsAre("r1n0.x", "r1n4.x", "r2n0.x", "r2n4.x"));
}

TEST(HostList, RefusesMalformedAndHugeLists) {
  for (const char* list : {"", "n[1-", "n[3-1]", "n[a]", "n]", "n[]", "n[1-2/0]", "a;b", "-x",
                           "n[1-4294967295]", "n[1-999][1-999]"}) {
    EXPECT_THAT(error_of([&] { expand_host_list(list); }), HasSubstr("host list")) << list;
  }
}

TEST(HostList, FoldsInNaturalOrder) {
  EXPECT_EQ(fold_host_list({"n10", "n9", "gpu", "n1", "n2"}), "gpu,n[1-2,9-10]");
}

TEST(HostList, FoldingLosesNoName) {
  check_property([] {
    const auto name = rc::gen::map(
        rc::gen::container<std::string>(3, rc::gen::element('0', '1', '9', 'a')),
        [](const std::string& tail) { return "n" + tail.substr(tail[0] == 'a' ? 1 : 0); });
    const auto names = *rc::gen::nonEmpty(rc::gen::map(
        rc::gen::container<std::vector<std::string>>(name),
        [](const auto& list) { return std::set<std::string>(list.begin(), list.end()); }));
    const std::vector<std::string> again =
        expand_host_list(fold_host_list({names.begin(), names.end()}));
    RC_ASSERT(std::set<std::string>(again.begin(), again.end()) == names);
  });
}

TEST(HostSet, BehavesLikeASet) {
  check_property([] {
    const auto hosts =
        rc::gen::container<std::vector<HostIndex>>(rc::gen::inRange<HostIndex>(0, 200));
    const HostSet a{*hosts};
    const HostSet b{*hosts};
    RC_ASSERT(((a - b) | (a & b)) == a);
    RC_ASSERT((a | b).size() + (a & b).size() == a.size() + b.size());
    RC_ASSERT(HostSet{a.list()} == a);
    RC_ASSERT(HostSet::first(200).includes(a));
  });
}

}  // namespace
}  // namespace isobar::test

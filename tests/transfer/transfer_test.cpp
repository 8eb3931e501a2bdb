#include <fstream>

#include "support/checks.h"
#include "transfer/paths.h"
#include "transfer/staging.h"

namespace isobar::test {
namespace {

wire::Entry offered(const std::string& path, wire::Entry::Kind kind = wire::Entry::FILE,
                    const std::string& target = "") {
  wire::Entry entry;
  entry.set_path(path);
  entry.set_kind(kind);
  entry.set_mode(0700);
  entry.set_target(target);
  return entry;
}

/// A receiver that was told to put the folder `tree` into `inside`.
class Receiving : public testing::Test {
 protected:
  Receiving() {
    std::filesystem::create_directory(outside);
    order.mutable_receiving()->set_path(inside);
    order.mutable_receiving()->add_names("tree");
    order.set_round("round");
    *offer.add_entries() = offered("tree", wire::Entry::FOLDER);
  }

  TemporaryFolder folder;
  std::filesystem::path inside = folder.path() / "inside";
  std::filesystem::path outside = folder.path() / "outside";
  wire::Copy order;
  wire::Offer offer;
  transfer::Tally tally;
  transfer::Station station{.order = order, .tally = tally, .parent = transfer::Hop{}};
};

TEST_F(Receiving, RefusesNamesThatWereNotAskedFor) {
  const transfer::Destination destination{station, offer};
  destination.check_allowed(offered("tree/..a/b c"));
  for (const std::string& path :
       {std::string{"tree/../../outside/x"}, std::string{"/tree"}, std::string{".bashrc"},
        std::string{"tree//x"}, std::string{}, std::string{"tree/..\0x", 9},
        "tree/" + transfer::working_name("", "lock")}) {
    EXPECT_THAT(error_of([&] { destination.check_allowed(offered(path)); }),
                testing::HasSubstr("not asked for"))
        << path;
  }
}

TEST_F(Receiving, NeverWritesThroughALink) {
  transfer::Destination destination{station, offer};
  transfer::Staging staging{station, destination};
  EXPECT_TRUE(destination.make_link(offered("tree/door", wire::Entry::LINK, outside)));
  const wire::Entry file = offered("tree/door/file");
  EXPECT_NE(error_of([&] { staging.begin(file, 0); }), "");
  EXPECT_NE(
      error_of([&] { destination.make_folder(offered("tree/door/sub", wire::Entry::FOLDER)); }),
      "");
  EXPECT_NE(
      error_of([&] { destination.make_link(offered("tree/door/x", wire::Entry::LINK, "y")); }), "");
  EXPECT_TRUE(std::filesystem::is_empty(outside));
}

TEST_F(Receiving, FileHasItsNameOnlyOnceCommitted) {
  transfer::Destination destination{station, offer};
  transfer::Staging staging{station, destination};
  std::ofstream{inside / "tree/file"} << "old";
  wire::Entry file = offered("tree/file");
  file.set_size_bytes(5);
  staging.begin(file, 0);
  staging.write(0, "newer");
  EXPECT_NE(error_of([&] { staging.write(5, "!"); }), "");
  staging.end();
  EXPECT_EQ(std::filesystem::file_size(inside / "tree/file"), 3);
  staging.commit();
  EXPECT_EQ(std::filesystem::file_size(inside / "tree/file"), 5);
}

TEST(Paths, ExcludesFollowRsync) {
  using transfer::is_excluded;
  EXPECT_TRUE(is_excluded("*.o", "src/a/b.o", false));
  EXPECT_TRUE(is_excluded("a/*.o", "src/a/b.o", false));
  EXPECT_FALSE(is_excluded("src/*.o", "src/a/b.o", false));
  EXPECT_TRUE(is_excluded("src/**.o", "src/a/b.o", false));
  EXPECT_TRUE(is_excluded("/build/", "build", true));
  EXPECT_FALSE(is_excluded("/build/", "build", false));
  EXPECT_FALSE(is_excluded("/build", "src/build", true));
  EXPECT_FALSE(is_excluded("build", "rebuild", true));
}

TEST(Wants, MergedWantsServeBothAndClaimNoMoreThanEitherHas) {
  check_property([] {
    std::array<wire::Wants, 2> both;
    std::map<std::uint32_t, std::vector<wire::Wants::Want>> wanted;
    for (wire::Wants& wants : both) {
      for (std::uint32_t entry = 0; entry < 6; ++entry) {
        if (*rc::gen::element(true, false)) continue;
        wire::Wants::Want& want = *wants.add_wants();
        want.set_entry(entry);
        want.set_is_whole(*rc::gen::element(true, false));
        for (int piece = *rc::gen::element(0, 1, 3); piece > 0; --piece)
          *want.mutable_digests() += std::string(15, 'x') + *rc::gen::element('a', 'b');
        wanted[entry].push_back(want);
      }
    }
    const wire::Wants merged = transfer::merge(both[0], both[1]);
    RC_ASSERT(merged.wants_size() == std::ssize(wanted));
    for (const wire::Wants::Want& want : merged.wants()) {
      RC_ASSERT(want.digests().size() % transfer::Digest::piece_digest_size == 0U);
      for (const wire::Wants::Want& own : wanted.at(want.entry())) {
        RC_ASSERT(own.digests().starts_with(want.digests()));
        RC_ASSERT(want.digests().empty() || own.is_whole() == want.is_whole());
      }
    }
  });
}

TEST(Hop, LongFatPathsGetMoreLanes) {
  EXPECT_EQ(transfer::lanes_for(megabits(10'000), 100us), 1);
  EXPECT_EQ(transfer::lanes_for(megabits(100), 50ms), 1);
  EXPECT_EQ(transfer::lanes_for(megabits(1000), 50ms), 5);
  EXPECT_EQ(transfer::lanes_for(megabits(100'000), 300ms), transfer::most_lanes);
}

}  // namespace
}  // namespace isobar::test

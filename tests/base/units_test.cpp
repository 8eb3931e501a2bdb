#include "base/units.h"

#include "support/checks.h"

namespace isobar::test {
namespace {

using testing::HasSubstr;

TEST(Units, ReadsWhatUsersType) {
  EXPECT_EQ(parse_size("40MB").count, 40'000'000);
  EXPECT_EQ(parse_size("4GiB").count, 4ULL << 30);
  EXPECT_EQ(parse_size("1.5 kB").count, 1500);
  EXPECT_EQ(parse_size("12").count, 12);
  EXPECT_EQ(parse_rate("20Mbit").bits_per_second, 20e6);
  EXPECT_EQ(parse_rate("1Gbit/s").bits_per_second, 1e9);
  EXPECT_EQ(parse_time("90s"), 90s);
  EXPECT_EQ(parse_time("2h"), 2h);
}

TEST(Units, RefusesWhatIsAmbiguousOrAbsurd) {
  for (const char* text :
       {"", "MB", "40Mb", "40M", "-1MB", "1,5MB", "nan", "inf", "1e30", "4GiBs"}) {
    EXPECT_THAT(error_of([&] { parse_size(text); }), HasSubstr("such as 40MB")) << text;
  }
  EXPECT_THAT(error_of([] { parse_rate("0Mbit"); }), HasSubstr("is not a rate"));
  EXPECT_THAT(error_of([] { parse_time("90"); }), HasSubstr("is not a time"));
}

TEST(Units, WhatIsPrintedReadsBackToThreeDigits) {
  check_property([] {
    const Bytes size{*rc::gen::inRange<std::uint64_t>(1, 1'000'000'000'000'000)};
    RC_ASSERT(std::abs(parse_size(to_string(size)).bits() / size.bits() - 1) < 0.006);
  });
}

}  // namespace
}  // namespace isobar::test

#include "lab/description.h"

#include <fmt/format.h>

#include "support/checks.h"

namespace isobar::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view described_sites = R"(host_rate = "100Mbit"
site = [{name = "a", hosts = "a[1-2]"}, {name = "b", hosts = "b1", host_rate = "1Gbit"}]
[[link]]
between = ["a", "b"]
)";

std::string fault_in(std::string_view addition) {
  return error_of(
      [&] { lab::parse_description(std::string{described_sites} + std::string{addition}); });
}

TEST(Description, NarrowerSettingsOverrideWiderOnes) {
  const lab::Description lab =
      lab::parse_description(fmt::format("{}{}", described_sites, R"(rate = "40Mbit"
[[host]]
name = "a2"
send_rate = "10Mbit"
agent = false)"));
  EXPECT_EQ(lab.sites[0].hosts[1].send_rate, megabits(10));
  EXPECT_EQ(lab.sites[0].hosts[1].receive_rate, megabits(100));
  EXPECT_EQ(lab.sites[1].hosts[0].send_rate, megabits(1000));
  EXPECT_EQ(lab.links[0].reverse_rate, megabits(40));
  EXPECT_THAT(lab.agent_hosts(), testing::ElementsAre("a1", "b1"));
}

TEST(Description, MistakesAreNamedWithTheirLine) {
  EXPECT_THAT(fault_in("rat = \"1Mbit\""),
              HasSubstr("line 5: 'rat' is not a setting here; use between, rate"));
  EXPECT_THAT(fault_in("rate = 100"), HasSubstr("line 5: rate has the wrong type"));
  EXPECT_THAT(fault_in("rate = \"fast\""), HasSubstr("line 5: 'fast' is not a rate"));
  EXPECT_THAT(fault_in("loss = 4"), HasSubstr("0.01 for 1%"));
  EXPECT_THAT(fault_in("[[link]]\nbetween = [\"a\", \"c\"]"),
              HasSubstr("line 6: there is no site 'c'"));
  EXPECT_THAT(fault_in("[[host]]\nname = \"x\""), HasSubstr("no site has a host 'x'"));
  EXPECT_THAT(fault_in("= 3"), HasSubstr("line 5"));
  EXPECT_THAT(error_of([] {
                lab::parse_description(described_sites.substr(0, described_sites.find("[[link")));
              }),
              HasSubstr("no links lead from b to a"));
}

}  // namespace
}  // namespace isobar::test

#include "formats/exports.h"
#include "formats/map_json.h"
#include "support/checks.h"
#include "support/small_map.h"

namespace isobar::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(MapJson, ReadsBackWhatItWroteHoweverItWasSaved) {
  const std::string text = formats::map_to_json(small_map(10ms), {});
  std::string from_windows = "\xEF\xBB\xBF";
  for (const char c : text) from_windows += c == '\n' ? std::string{"\r\n"} : std::string{c};
  EXPECT_EQ(formats::map_to_json(formats::map_from_json(from_windows), {}), text);
}

TEST(MapJson, FaultsAreNamed) {
  const auto with = [](std::string_view old, std::string_view replacement) {
    std::string text = formats::map_to_json(small_map(), {});
    text.replace(text.find(old), old.size(), replacement);
    return error_of([&] { formats::map_from_json(text); });
  };
  EXPECT_THAT(with("\"format\": 1", "\"format\": 2"), HasSubstr("upgrade isobar"));
  EXPECT_THAT(with("\"capacity_bps\": 4", "\"capacity_bps\": -4"), HasSubstr("no capacity"));
  EXPECT_THAT(with("\"from\": \"a[1-2]\"", "\"from\": \"zz\""),
              HasSubstr("'zz' is not among its hosts"));
  EXPECT_THAT(with("\"links\"", "\"lynx\""), HasSubstr("key 'links' not found"));
  EXPECT_THAT(with("\"anchor\": 0", "\"anchor\": 7"), HasSubstr("no round trips"));
  EXPECT_THAT(error_of([] { formats::map_from_json(std::string(100'000, '[')); }),
              HasSubstr("nested too deeply"));
}

TEST(Exports, SlurmHasOneRootAndNoMixedSwitch) {
  EXPECT_THAT(formats::map_to_slurm(small_map()),
              testing::EndsWith("SwitchName=a Nodes=a[1-2]\n"
                                "SwitchName=b Nodes=b[1-2]\n"
                                "SwitchName=isobar-root Switches=a,b\n"));
}

TEST(Exports, NamesStayText) {
  network::Map map = small_map();
  map.links.push_back(
      {.id = 99, .name = "<b>\"&\\\n", .paths = {{{{0}, {2}}}}, .capacity = megabits(1)});
  EXPECT_THAT(formats::map_to_svg(map),
              testing::AllOf(HasSubstr("&#60;b&#62;"), Not(HasSubstr("<b>"))));
  EXPECT_THAT(formats::map_to_simgrid(map), HasSubstr(R"(value="&#60;b&#62;&#34;&#38;\?")"));
  EXPECT_THAT(formats::map_to_dot(map), HasSubstr(R"(label="<b>\"&amp;\\?)"));
}

}  // namespace
}  // namespace isobar::test

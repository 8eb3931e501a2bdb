#include "execution/process.h"
#include "jobs/job_log.h"
#include "jobs/pattern.h"
#include "jobs/plain_command.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(FarmPattern, AValueComesThroughARealShellUnchanged) {
  std::mt19937 random{1};
  const std::string_view alphabet = "a '\"$`\\(){}*;#~\t-";
  std::string script;
  std::string expected;
  for (int round = 0; round < 200; ++round) {
    std::string value;
    for (std::size_t length = random() % 8; length > 0; --length)
      value += alphabet[random() % alphabet.size()];
    for (const char* command :
         {"printf '<%s>' {}", "printf '<%s>' '{}'", R"(eval "printf '<%s>' {}")"}) {
      script += jobs::Pattern::command(command).expand({value}, 1).front() + "\n";
      expected += "<" + value + ">";
    }
  }
  EXPECT_EQ(execution::run_tool({"bash"}, script), expected);
}

TEST(FarmPattern, OnlyTheSlotIsLeftToTheHost) {
  EXPECT_THAT(jobs::Pattern::command("run {#} gpu{%} ${X} {1/.}").expand({"d/f.x"}, 7),
              ElementsAre("run 7 gpu", " ${X} f"));
}

TEST(PlainCommand, NeedsNoShellOnlyIfItMeansTheSameWithout) {
  EXPECT_THAT(jobs::plain_words("gzip  -9 'a b'c ''"), ElementsAre("gzip", "-9", "a bc", ""));
  for (const char* line : {"a > b", "a $B", "A=1 b", "a *", "cd x", "echo -e x", "a ~", "a 'b", ""})
    EXPECT_THAT(jobs::plain_words(line), IsEmpty()) << line;
}

TEST(FarmArguments, AreTheSameHoweverTheInputArrives) {
  check_property([](const std::vector<std::uint8_t>& steps) {
    std::string_view text = "\xEF\xBB\xBFone\r\n\ntwo words\nlast";
    jobs::Splitter splitter{"\n"};
    jobs::Arguments all;
    for (std::size_t i = 0; !text.empty(); ++i) {
      const std::string_view part = text.substr(0, i < steps.size() ? 1 + steps[i] % 5 : 99);
      std::ranges::move(splitter.feed(part), std::back_inserter(all));
      text.remove_prefix(part.size());
    }
    std::ranges::move(splitter.feed(""), std::back_inserter(all));
    RC_ASSERT(all == (jobs::Arguments{"one", "", "two words", "last"}));
  });
}

TEST(FarmArguments, TooManyOrTooLongAreRefusedAtOnce) {
  const jobs::Source thousand{jobs::Arguments(1000, "x")};
  EXPECT_THAT(error_of([&] { jobs::Combinations({thousand, thousand, thousand}, false); }),
              HasSubstr("100 million"));
  EXPECT_THAT(error_of([] { jobs::Splitter{"\n"}.feed(std::string(1 << 20, 'x')); }),
              HasSubstr("128 KiB"));
}

TEST(FarmArguments, LinesThatEndInCarriageReturnsAloneAreNotTakenForOne) {
  jobs::Splitter splitter{"\n"};
  EXPECT_THAT(splitter.feed("a\rb\r"), IsEmpty());
  EXPECT_THAT(error_of([&] { splitter.feed(""); }), HasSubstr("-d"));
}

TEST(JobLog, ARowThatWasCutShortDoesNotCount) {
  const std::string log = std::string{jobs::log_heading} +
                          to_line(jobs::LogRow{.sequence = 1, .command = "echo 'a\tb\nc'"}) +
                          to_line(jobs::LogRow{.sequence = 2, .code = 1, .command = "echo x"}) +
                          "3\tn1\t0\t0\t0\t0\t0\t0\tec";
  const jobs::LoggedTasks logged{log, false};
  EXPECT_TRUE(logged.has(1, {"echo 'a\tb\nc'"}, {"a\tb\nc"}));
  EXPECT_TRUE(logged.has(2, {"mended x"}, {"x"}));
  EXPECT_FALSE(logged.has(3, {"echo y"}, {"y"}));
  EXPECT_FALSE(jobs::LoggedTasks(log, true).has(2, {"echo x"}, {"x"}));
  EXPECT_THAT(error_of([&] { logged.has(2, {"echo z"}, {"z"}); }), HasSubstr("old order"));
  EXPECT_THAT(error_of([] { jobs::LoggedTasks("notes\n", false); }), HasSubstr("line 1"));
}

}  // namespace
}  // namespace isobar::test

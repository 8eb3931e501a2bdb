#include "store/history.h"

#include "client/history.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

using store::History;
using store::Point;

class HistoryTest : public testing::Test {
 protected:
  HistoryTest() {
    database.run_script(History::schema());
    database.run_script("BEGIN");
  }

  /// Sample i has the value i.
  void fill(std::string_view series, std::size_t count, Seconds step) {
    forecast::Series batch;
    for (std::size_t i = 0; i < count; ++i) {
      batch.push_back({start + i * step, static_cast<double>(i)});
      if (batch.size() < 997 && i + 1 < count) continue;
      history.add(series, std::exchange(batch, {}));
      history.prune();
    }
  }

  const WallTime start{20'000 * 24h};
  TemporaryFolder folder;
  store::Database database{folder.path() / "state.db"};
  History history{database};
};

TEST_F(HistoryTest, RecentSamplesStayWholeAndOlderOnesBecomeTrueMeans) {
  fill("ramp", 10'000, 1s);
  const std::vector<Point> points = history.points("ramp");
  EXPECT_EQ(points[0].count, 60);
  EXPECT_NEAR(points[0].value, 29.5, 1e-9);
  double count = 0;
  for (const Point& point : points) {
    count += point.count;
    EXPECT_NEAR((point.time - start).count(), point.value, 1e-3);
  }
  EXPECT_EQ(count, 10'000);
  const forecast::Series whole = forecast::in_steps(points, 0s);
  EXPECT_THAT(whole.size(), testing::AllOf(testing::Ge(3600), testing::Le(3660)));
  EXPECT_EQ(whole.back().value, 9'999);
}

TEST_F(HistoryTest, TwoYearsStayBoundedAndKeepTheLatestOne) {
  fill("long", 2 * 365 * 288, 5min);
  const std::vector<Point> points = history.points("long");
  EXPECT_LE(points.size(), 12'600);
  EXPECT_GT(points.back().time - points.front().time, 365 * 24h);
  EXPECT_GT(points.front().time, start + 200 * 24h);
  database.run_script("COMMIT; PRAGMA wal_checkpoint");
  EXPECT_LE(std::filesystem::file_size(database.file()), History::most_per_series.count);
}

TEST_F(HistoryTest, ALongHorizonIsForecastFromLongerMeans) {
  fill("day", 86'400, 1s);
  const std::vector<Point> points = history.points("day");
  EXPECT_EQ(client::basis_for(points, 10min), forecast::in_steps(points, 0s));
  EXPECT_EQ(client::basis_for(points, 2h).size(), 1440);
}

TEST_F(HistoryTest, TheSeriesWrittenLongestAgoMakesRoom) {
  for (std::size_t i = 0; i <= History::most_series; ++i)
    history.add_sample(std::to_string(i), {start, 1});
  history.add_sample("0", {start + 1s, 2});
  history.prune();
  EXPECT_EQ(history.latest().size(), History::most_series);
  EXPECT_EQ(history.latest()[0].sample.value, 2);
  EXPECT_THAT(history.points("1"), testing::IsEmpty());
}

TEST_F(HistoryTest, SurvivesAClockThatIsSetBack) {
  for (const Seconds offset : {10s, 20s, 5s}) history.add_sample("x", {start + offset, 1});
  EXPECT_TRUE(std::ranges::is_sorted(history.points("x"), {}, &Point::time));
  EXPECT_EQ(history.points("x").size(), 3);
}

}  // namespace
}  // namespace isobar::test

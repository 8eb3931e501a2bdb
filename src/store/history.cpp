#include "store/history.h"

#include <algorithm>
#include <cstring>

namespace isobar::store {
namespace {

constexpr std::size_t block_points = 60;
// A point's span follows from its tier, so it is not stored.
constexpr std::size_t point_size = offsetof(Point, span_s);

std::string packed(std::span<const Point> points) {
  std::string bytes(points.size() * point_size, 0);
  for (std::size_t i = 0; i < points.size(); ++i)
    std::memcpy(&bytes[i * point_size], &points[i], point_size);
  return bytes;
}

void unpack_into(std::vector<Point>& points, std::string_view bytes, Seconds span) {
  for (; bytes.size() >= point_size; bytes.remove_prefix(point_size)) {
    void* const point = &points.emplace_back(Point{.span_s = static_cast<float>(span.count())});
    std::memcpy(point, bytes.data(), point_size);
  }
}

}  // namespace

const char* History::schema() {
  return "CREATE TABLE history (id INTEGER PRIMARY KEY, series BLOB NOT NULL, "
         "tier INTEGER NOT NULL, points BLOB NOT NULL);"
         "CREATE INDEX history_by_tier ON history (series, tier);";
}

void History::add(std::string_view series, std::span<const Sample> samples) {
  std::vector<Point> points;
  for (const auto& [time, value] : samples) points.push_back({time, value});
  append(series, 0, points);
}

History::Block History::newest_block(std::string_view series, std::size_t tier) {
  Database::Rows rows = database_.query(
      "SELECT id, points FROM history WHERE series = ? AND tier = ? ORDER BY id DESC LIMIT 1",
      series, tier);
  Block block;
  if (!rows.next()) return block;
  block.id = rows.number(0);
  unpack_into(block.points, rows.bytes(1), tiers.at(tier).span);
  return block;
}

/// The newest block is written again under a new id, so ids show which series was written last.
void History::append(std::string_view series, std::size_t tier, std::span<const Point> points) {
  if (points.empty()) return;
  Block open = newest_block(series, tier);
  if (tier == 0 && open.points.size() == block_points) {
    open.points.clear();
  } else {
    database_.execute("DELETE FROM history WHERE id = ?", open.id);
  }
  if (tier == 0) {
    open.points.insert(open.points.end(), points.begin(), points.end());
  } else {
    forecast::thin_into(open.points, points, tiers.at(tier).span);
  }
  for (std::span<const Point> rest = open.points; !rest.empty();) {
    const auto block = rest.first(std::min(rest.size(), block_points));
    database_.execute("INSERT INTO history VALUES (NULL, ?, ?, ?)", series, tier, packed(block));
    rest = rest.subspan(block.size());
  }
}

std::vector<Point> History::points(std::string_view series) {
  std::vector<Point> points;
  for (std::size_t tier = tiers.size(); tier-- > 0;) {
    Database::Rows rows = database_.query(
        "SELECT points FROM history WHERE series = ? AND tier = ? ORDER BY id", series, tier);
    while (rows.next()) unpack_into(points, rows.bytes(0), tiers.at(tier).span);
  }
  std::ranges::stable_sort(points, {}, &Point::time);  // The clock may have been set back.
  return points;
}

/// The one that was written last comes first.
std::vector<std::string> History::names() {
  std::vector<std::string> names;
  Database::Rows rows = database_.query(
      "SELECT series FROM history WHERE tier = 0 GROUP BY series ORDER BY max(id) DESC");
  while (rows.next()) names.push_back(rows.bytes(0));
  return names;
}

std::vector<History::Latest> History::latest() {
  std::vector<Latest> all;
  for (const std::string& series : names()) {
    const Block block = newest_block(series, 0);
    if (!block.points.empty())
      all.push_back({series, {block.points.back().time, block.points.back().value}});
  }
  std::ranges::sort(all, {}, &Latest::series);
  return all;
}

std::vector<Point> History::take_overflow(std::string_view series, std::size_t tier) {
  std::vector<Point> overflow;
  double last_id = 0;
  {
    // One block more than the bound, since the newest is not full.
    Database::Rows rows = database_.query(
        "SELECT id, points FROM history WHERE series = ?1 AND tier = ?2 AND id <= "
        "(SELECT id FROM history WHERE series = ?1 AND tier = ?2 ORDER BY id DESC LIMIT 1 OFFSET "
        "?3) ORDER BY id",
        series, tier, tiers.at(tier).points / block_points + 1);
    while (rows.next()) {
      last_id = rows.number(0);
      unpack_into(overflow, rows.bytes(1), tiers.at(tier).span);
    }
  }
  if (!overflow.empty())
    database_.execute("DELETE FROM history WHERE series = ? AND tier = ? AND id <= ?", series, tier,
                      last_id);
  return overflow;
}

void History::prune() {
  std::size_t kept = 0;
  for (const std::string& series : names()) {
    if (++kept > most_series) {
      database_.execute("DELETE FROM history WHERE series = ?", series);
      continue;
    }
    for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
      const std::vector<Point> overflow = take_overflow(series, tier);
      if (overflow.empty()) break;
      if (tier + 1 < tiers.size()) append(series, tier + 1, overflow);
    }
  }
}

}  // namespace isobar::store

#pragma once

#include <array>
#include <string>
#include <vector>

#include "forecast/thinning.h"
#include "store/database.h"

namespace isobar::store {

using forecast::Point;
using forecast::Sample;

/// The stored series of one host. Each is a cascade of tiers: what overflows one is thinned into
/// the next. Tiers are bounded by count, not age, so a series of rare samples stays whole.
class History {
 public:
  struct Tier {
    Seconds span;
    std::size_t points;
  };
  static constexpr auto tiers =
      std::to_array<Tier>({{0s, 3600}, {1min, 2880}, {15min, 2880}, {3h, 2940}});
  static constexpr std::size_t most_series = 256;
  /// On disk, once prune() has run.
  static constexpr Bytes most_per_series{450'000};

  struct Latest {
    std::string series;
    Sample sample;
  };

  /// The statements that create its tables.
  static const char* schema();
  explicit History(Database& database) : database_{database} {}

  void add(std::string_view series, std::span<const Sample> samples);
  void add_sample(std::string_view series, Sample sample) { add(series, {&sample, 1}); }
  /// Oldest first.
  std::vector<Point> points(std::string_view series);
  /// Of every series, by name.
  std::vector<Latest> latest();
  /// Thins what is over its bound, and drops the series that were written longest ago.
  void prune();

 private:
  /// A row: a run of points in one tier.
  struct Block {
    double id = 0;
    std::vector<Point> points;
  };

  std::vector<std::string> names();
  Block newest_block(std::string_view series, std::size_t tier);
  void append(std::string_view series, std::size_t tier, std::span<const Point> points);
  std::vector<Point> take_overflow(std::string_view series, std::size_t tier);

  Database& database_;
};

}  // namespace isobar::store

#pragma once

#include <string>
#include <vector>

#include "forecast/forecaster.h"
#include "store/database.h"

namespace isobar::store {

using forecast::Sample;

/// The stored series of one host.
class History {
 public:
  static constexpr int samples_per_series = 10'000;

  /// The statements that create its tables.
  static const char* schema();
  explicit History(Database& database) : database_{database} {}

  void add_sample(std::string_view series, Sample sample);
  std::vector<Sample> samples(std::string_view series);
  std::vector<std::string> series();
  /// Drops the oldest samples of series that are over their bound.
  void prune();

 private:
  Database& database_;
};

}  // namespace isobar::store

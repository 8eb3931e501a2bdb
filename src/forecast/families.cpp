#include <fmt/format.h>

#include "forecast/predictors.h"

namespace isobar::forecast {
namespace {
constexpr double proven = 0.6;  // The head start of those that do well on most series.
}  // namespace

Family nws_family() {
  Family family;
  family.push_back({"last value", last_value()});
  family.push_back({"running mean", running_mean()});
  for (const std::size_t length : {5, 10, 20, 30, 50})
    family.push_back({fmt::format("mean of {}", length), sliding_mean(length)});
  for (const std::size_t length : {3, 5, 11, 21, 31, 51})
    family.push_back({fmt::format("median of {}", length), sliding_median(length)});
  for (const double gain : {0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 0.9})
    family.push_back({fmt::format("smoothing by {}", gain), smoothing(gain)});
  return family;
}

Family default_family() {
  Family family;
  family.push_back({"last value", last_value()});
  family.push_back({"lesser of two", lesser_of_two()});
  family.push_back({"greater of two", greater_of_two()});
  family.push_back({"median of 7", sliding_median(7)});
  family.push_back({"trend", trend()});
  family.push_back({"daily change", daily_change()});
  family.push_back({"recurring levels", recurring_levels()});
  const std::size_t first_input = family.size();
  family.push_back({"smoothing", smoothing(0.25)});
  family.push_back({"median of 41", sliding_median(41)});
  family.push_back({"level with shifts", level_with_shifts()});
  family.push_back({"recurring changes", recurring_changes()});
  family.push_back({"autoregression", autoregression(), proven});
  family.push_back({"similar levels", similar_levels(), proven});
  family.push_back({"regression", regression(family.size() - first_input), proven});
  return family;
}

}  // namespace isobar::forecast

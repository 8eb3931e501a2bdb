#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace isobar::tuning {

/// How far a quantity has to move, and for how long, to be at a new level.
struct Sensitivity {
  double ratio = 1.25;  ///< Of the larger level to the smaller.
  double least = 0;     ///< The difference between them.
  std::size_t samples = 2;
};

/// None for a figure whose changes are not worth an event.
std::optional<Sensitivity> sensitivity_of(std::string_view figure);

/// Tells a lasting change in a series from its noise and its outliers. The level is the median of
/// the first samples since the last change, so a slow drift is told as well.
class LevelWatch {
 public:
  struct Change {
    double before;
    double after;
  };

  explicit LevelWatch(Sensitivity sensitivity) : sensitivity_{sensitivity} {}
  std::optional<Change> add(double value);

 private:
  Sensitivity sensitivity_;
  std::vector<double> level_;
  std::vector<double> strays_;  // The latest samples, if all are far off on one side.
};

}  // namespace isobar::tuning

#pragma once

#include "forecast/forecaster.h"

namespace isobar::forecast {

/// A forecast that was made from earlier samples only, and what then happened.
struct Trial {
  WallTime time;  ///< Of the first sample that it was for.
  Forecast forecast;
  double actual = 0;
};

/// How a method has done on one series.
struct TrackRecord {
  std::size_t trials = 0;
  double mean_error = 0;  ///< Absolute.
  double coverage = 0;    ///< The share of outcomes inside their interval.
};

struct Backtest {
  std::vector<Trial> trials;  ///< From the second sample on, while a whole horizon is left.
  Forecast next;              ///< Of the sample after the last.
  Forecast mean;              ///< Of the horizon after the last.
  std::vector<Share> shares;  ///< In `next`.
};

/// Replays a series, which needs a sample, and forecasts the mean of each `horizon` samples. The
/// final forecasts are for `then`, if that is well after the series ends.
Backtest backtest(const Series& series, std::size_t horizon = 1, Method method = Method::blend,
                  WallTime then = {});

TrackRecord record_of(std::span<const Trial> trials);
/// The same trials, had each been answered with the sample before it.
std::vector<Trial> by_last_value(std::vector<Trial> trials, const Series& series);

/// The median time between samples; zero if there is none.
Seconds usual_step(const Series& series);
/// How many samples a series has in that time, and at least one.
std::size_t samples_in(const Series& series, Seconds time);

}  // namespace isobar::forecast

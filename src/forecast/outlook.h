#pragma once

#include "forecast/backtest.h"

namespace isobar::forecast {

/// A track record is of this many of the latest trials.
inline constexpr std::size_t judged_trials = 10'000;

/// A series' forecasts, with the record of the method and of its rivals on that same series.
struct Outlook {
  std::size_t horizon = 1;
  Backtest backtest;
  TrackRecord record;
  double nws_error = 0;
  double last_value_error = 0;
};

/// The arguments are those of backtest().
Outlook outlook_of(const Series& series, std::size_t horizon = 1, Method method = Method::blend,
                   WallTime then = {});

}  // namespace isobar::forecast

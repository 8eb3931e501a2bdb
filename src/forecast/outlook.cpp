#include "forecast/outlook.h"

namespace isobar::forecast {

Outlook outlook_of(const Series& series, std::size_t horizon, Method method, WallTime then) {
  Outlook outlook{.horizon = horizon, .backtest = backtest(series, horizon, method, then)};
  const std::span<const Trial> trials{outlook.backtest.trials};
  const std::size_t judged = std::min(trials.size(), judged_trials);
  outlook.record = record_of(trials.last(judged));

  // The rivals get as long again to warm up.
  const Series recent(series.begin() + (trials.size() - std::min(trials.size(), 2 * judged)),
                      series.end());
  const std::vector<Trial> by_nws = backtest(recent, horizon, Method::nws).trials;
  const std::vector<Trial> by_last = by_last_value(by_nws, recent);
  outlook.nws_error = record_of(std::span{by_nws}.last(judged)).mean_error;
  outlook.last_value_error = record_of(std::span{by_last}.last(judged)).mean_error;
  return outlook;
}

}  // namespace isobar::forecast

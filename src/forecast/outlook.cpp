#include "forecast/outlook.h"

namespace isobar::forecast {

Outlook outlook_of(const Series& series, std::size_t horizon, Method method, WallTime then) {
  Outlook outlook{.horizon = horizon, .backtest = backtest(series, horizon, method, then)};
  outlook.record = record_of(outlook.backtest.trials);
  outlook.nws_error = record_of(backtest(series, horizon, Method::nws).trials).mean_error;
  outlook.last_value_error = record_of(by_last_value(outlook.backtest.trials, series)).mean_error;
  return outlook;
}

}  // namespace isobar::forecast

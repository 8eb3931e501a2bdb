#include "formats/series_json.h"

#include "formats/json.h"

namespace isobar::formats {

std::string history_to_json(const forecast::Series& series) {
  Json points = Json::array();
  for (const auto& [time, value] : series)
    points.push_back({{"time_s", time.time_since_epoch().count()}, {"value", value}});
  const forecast::Forecast next = forecast::forecast_of(series);
  return to_text(
      {{"predicted", next.value}, {"low", next.low()}, {"high", next.high()}, {"points", points}});
}

}  // namespace isobar::formats

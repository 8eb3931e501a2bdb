#pragma once

#include <string>

#include "forecast/outlook.h"
#include "forecast/thinning.h"
#include "formats/series_file.h"

namespace isobar::formats {

struct SeriesOutlook {
  std::string source;  ///< A file or a host.
  NamedSeries series;
  forecast::Outlook outlook;
};

std::string latest_to_json(std::span<const std::pair<std::string, forecast::Sample>> latest);
std::string history_to_json(const std::string& name, std::span<const forecast::Point> points,
                            const forecast::Forecast& next);
std::string outlooks_to_json(std::span<const SeriesOutlook> outlooks,
                             const std::vector<std::string>& notes, bool with_trials);

}  // namespace isobar::formats

#pragma once

#include "formats/series_json.h"

namespace isobar::cli {

/// The forecasts and their track record; with `with_trials`, the latest trials of each series too.
std::string outlooks_text(std::span<const formats::SeriesOutlook> outlooks, bool with_trials);

}  // namespace isobar::cli

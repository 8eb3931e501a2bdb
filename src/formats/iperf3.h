#pragma once

#include <nlohmann/json_fwd.hpp>

#include "formats/series_file.h"

namespace isobar::formats {

/// A whole run, or an event of `--json-stream`.
bool is_iperf3(const nlohmann::json& document);

/// One run gives the rates of its intervals, and several give the goodput of each. A run that
/// failed gives no sample: it is noted, or is an Error if there is no other.
SeriesFile read_iperf3(std::vector<nlohmann::json> documents, const ReadingHints& hints);

}  // namespace isobar::formats

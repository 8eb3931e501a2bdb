#pragma once

#include <map>

#include <nlohmann/json_fwd.hpp>

#include "formats/series_file.h"

namespace isobar::formats {

/// A whole run, or an event of `--json-stream`.
bool is_iperf3(const nlohmann::json& document);

/// One run gives the rates of its intervals, and several give the goodput of each. A run that
/// failed gives no sample: it is noted, or is an Error if there is no other.
SeriesFile read_iperf3(std::vector<nlohmann::json> documents, const ReadingHints& hints);

/// What one TCP run of a client measured, under the keys of `--json`. Throws Error if it failed.
std::map<std::string, double> iperf3_figures(std::string_view output);

}  // namespace isobar::formats

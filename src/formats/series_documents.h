#pragma once

#include "formats/series_file.h"

namespace isobar::formats {

/// Whether one of the first lines opens a JSON document. Tools print warnings above theirs.
bool holds_json(std::string_view text);

/// Reads one document or several in a row: Prometheus replies, iperf3 runs or `history --json`.
SeriesFile read_series_documents(std::string_view text, const ReadingHints& hints);

}  // namespace isobar::formats

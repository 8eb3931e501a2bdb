#pragma once

#include "formats/series_file.h"

namespace isobar::formats {

/// Reads a table with a column for each series, or with a column that names each row's series.
SeriesFile read_series_table(std::string_view text, const ReadingHints& hints);

/// A table that spreadsheets and read_series_table() both read.
std::string series_to_csv(const NamedSeries& series);

}  // namespace isobar::formats

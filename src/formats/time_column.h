#pragma once

#include <span>

#include "formats/csv.h"
#include "formats/series_file.h"

// Times as exports and spreadsheets spell them. With no zone, they are taken as UTC.
namespace isobar::formats {

/// A date, with or without a time of day.
bool is_date(std::string_view text);
bool is_time_of_day(std::string_view text);

/// Dates, or times of day that run on past midnight. Throws Error on a cell that is neither, and
/// where it matters but cannot be told whether days or months come first.
std::vector<WallTime> read_times(std::span<const Cell> cells, DateOrder order,
                                 std::vector<std::string>& notes);

/// Seconds, unless their size says that they are a spreadsheet's days or fractions of Unix time.
std::vector<WallTime> times_from_numbers(std::vector<double> numbers,
                                         std::vector<std::string>& notes);

/// ISO 8601, in UTC, to the millisecond.
std::string to_iso_text(WallTime time);

}  // namespace isobar::formats

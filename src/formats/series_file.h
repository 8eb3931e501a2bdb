#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "forecast/series.h"

// Series in the files of other tools.
namespace isobar::formats {

inline constexpr Bytes largest_series_file{64'000'000};
inline constexpr std::size_t most_series = 10'000;

struct NamedSeries {
  std::string name;
  std::string
      unit;  ///< With no prefix, as in `B`, `bit/s`, `s` or `%`. Empty if the file has none.
  forecast::Series samples;
  bool has_times = true;  ///< If not, the times are row numbers.
};

struct SeriesFile {
  std::vector<NamedSeries> series;
  std::vector<std::string> notes;  ///< What was left out or assumed, for the user to see.
};

enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

/// The user's answers to what a file may leave open.
struct ReadingHints {
  char decimal_mark = 0;
  DateOrder date_order = DateOrder::unknown;
  std::string time_column;          ///< A heading, a number from 1, or `none`.
  bool one_sample_per_run = false;  ///< Of iperf3, in place of its intervals.
};

/// UTF-8 with no byte-order mark, and with lines that end in a line feed.
std::string to_plain_text(std::string_view bytes);

/// Tells the format from the content. Every series has samples, which are in order of time.
/// Throws Error, with the line where there is one, if the file has no series or is ambiguous.
SeriesFile read_series(std::string_view bytes, const ReadingHints& hints = {});

/// Appends each series of `more` to the one with its name, or else adds it.
void join(std::vector<NamedSeries>& all, std::vector<NamedSeries> more);

}  // namespace isobar::formats

#pragma once

#include <optional>

#include "formats/csv.h"
#include "formats/series_file.h"

namespace isobar::formats {

enum class ColumnKind : std::uint8_t { empty, text, number, date, time_of_day };

struct Column {
  std::string heading;  ///< Empty if the table has none.
  ColumnKind kind = ColumnKind::empty;
};

/// The table in a file, rid of the titles, remarks and totals around it.
struct Layout {
  char separator = ',';
  std::vector<Column> columns;
  std::vector<Row> rows;

  /// Valid as long as the rows are.
  std::vector<Cell> cells(std::size_t column) const;
  /// The first of that kind.
  std::optional<std::size_t> find(ColumnKind kind) const;
};

/// Throws Error if there is no table of numbers, or a row does not fit its heading.
Layout find_layout(std::string_view text, const ReadingHints& hints,
                   std::vector<std::string>& notes);

/// In lower case, with nothing but letters and digits: `Time (s)` gives `times`.
std::string simplified(std::string_view heading);
bool is_time_heading(std::string_view heading);

}  // namespace isobar::formats

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace isobar::formats {

struct Row {
  std::size_t line = 0;            ///< Where it starts.
  std::vector<std::string> cells;  ///< Trimmed, with no empty ones at the end.

  std::string_view cell(std::size_t column) const {
    return column < cells.size() ? std::string_view{cells[column]} : std::string_view{};
  }
};

/// One cell and where it stands.
struct Cell {
  std::size_t line = 0;
  std::string_view text;

  /// "line 3: 'text' `fault`".
  Error error(std::string_view fault, std::string remedy) const;
};

/// Leaves out empty rows. Lines end in a line feed. With a space as the separator, a run of them
/// counts as one. Throws Error on a quote that is never closed, unless `is_excerpt`.
std::vector<Row> read_rows(std::string_view text, char separator, bool is_excerpt = false);

/// Quoted, and marked as text if a spreadsheet would take it for a formula.
std::string text_cell(std::string_view text);

}  // namespace isobar::formats

#pragma once

#include <optional>
#include <span>

#include "formats/csv.h"

// Numbers as people and dashboards spell them: `1.234,5`, `1 200`, `4.5%`, `38.9 GiB`, `25 kb/s`.
namespace isobar::formats {

/// Empty, `null`, `NaN`, `#N/A` and the like.
bool is_missing(std::string_view text);
/// Under either decimal mark.
bool is_number(std::string_view text);

/// The decimal mark that the first telling cell shows; zero if none does, as with `5` and `1,234`.
char shown_decimal_mark(std::span<const Cell> cells);

struct NumberColumn {
  std::vector<std::optional<double>> values;  ///< One for each cell, in `unit`.
  std::string unit;
};

/// Throws Error on a cell that is no number, that has another kind of unit than the rest, or that
/// depends on a `decimal_mark` which is zero.
NumberColumn read_numbers(std::span<const Cell> cells, char decimal_mark);

}  // namespace isobar::formats

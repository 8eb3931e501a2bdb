#include "formats/number_column.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include "base/text.h"
#include "forecast/series.h"

namespace isobar::formats {
namespace {

constexpr std::string_view digits = "0123456789";

struct Unit {
  std::string_view name;
  double scale = 1;
  std::string_view base;
};

constexpr auto prefixes = std::to_array<Unit>(
    {{"", 1},        {"k", 1e3},     {"K", 1e3},       {"M", 1e6},       {"G", 1e9},
     {"T", 1e12},    {"P", 1e15},    {"Ki", 0x1p10},   {"Mi", 0x1p20},   {"Gi", 0x1p30},
     {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Mil", 1e6},     {"Bil", 1e9},     {"Tri", 1e12},
     {"m", 1e-3},    {"u", 1e-6},    {"\u00b5", 1e-6}, {"\u03bc", 1e-6}, {"n", 1e-9}});
constexpr auto bases = std::to_array<Unit>({{"", 1, ""},
                                            {"%", 1, "%"},
                                            {"B", 1, "B"},
                                            {"B/s", 1, "B/s"},
                                            {"Bps", 1, "B/s"},
                                            {"b", 1, "bit"},
                                            {"bit", 1, "bit"},
                                            {"b/s", 1, "bit/s"},
                                            {"bps", 1, "bit/s"},
                                            {"bit/s", 1, "bit/s"},
                                            {"bits/sec", 1, "bit/s"},
                                            {"s", 1, "s"},
                                            {"min", 60, "s"},
                                            {"mins", 60, "s"},
                                            {"h", 3600, "s"},
                                            {"hour", 3600, "s"},
                                            {"hours", 3600, "s"},
                                            {"day", 86400, "s"},
                                            {"days", 86400, "s"},
                                            {"week", 604800, "s"},
                                            {"weeks", 604800, "s"},
                                            {"Hz", 1, "Hz"},
                                            {"W", 1, "W"},
                                            {"V", 1, "V"},
                                            {"A", 1, "A"},
                                            {"p/s", 1, "p/s"},
                                            {"io/s", 1, "io/s"},
                                            {"ops/s", 1, "ops/s"},
                                            {"req/s", 1, "req/s"}});

/// A dashboard picks a prefix for each cell by its size, so the prefixes have to be undone.
std::optional<Unit> known_unit(std::string_view name) {
  for (const Unit& prefix : prefixes) {
    if (!name.starts_with(prefix.name)) continue;
    const auto* const base =
        std::ranges::find(bases, trim(name.substr(prefix.name.size())), &Unit::name);
    // Alone, a small prefix is more likely metres or minutes.
    if (base != bases.end() && (prefix.scale >= 1 || !base->name.empty()))
      return Unit{name, prefix.scale * base->scale, base->base};
  }
  return std::nullopt;
}

bool is_digit(std::string_view text, std::size_t at) {
  return at < text.size() && digits.find(text[at]) != std::string_view::npos;
}

struct Spelling {
  bool is_negative = false;
  std::string_view mantissa;  // Digits and marks.
  std::string_view exponent;
  Unit unit;
};

std::optional<Spelling> take_apart(std::string_view text) {
  Spelling spelling;
  for (const std::string_view sign : {"+", "-", "\u2212"}) {
    if (!text.starts_with(sign)) continue;
    spelling.is_negative = sign != "+";
    text.remove_prefix(sign.size());
    break;
  }
  const std::string_view run = text.substr(0, text.find_first_not_of("0123456789.,' "));
  spelling.mantissa = trim(run);
  if (run.find_first_of(digits) == std::string_view::npos) return std::nullopt;
  text.remove_prefix(spelling.mantissa.size());
  if (text.find_first_of("eE") == 0 &&
      (is_digit(text, 1) || (text.find_first_of("+-") == 1 && is_digit(text, 2)))) {
    spelling.exponent = text.substr(0, text.find_first_not_of(digits, 2));
    text.remove_prefix(spelling.exponent.size());
  }
  const std::string_view name = trim(text);
  const std::optional<Unit> known = known_unit(name);
  const bool is_word = text.starts_with(' ') || text.starts_with("\u00b0");
  if (!known &&
      (!is_word || name.size() > 12 || name.find_first_of("0123456789 ") != std::string_view::npos))
    return std::nullopt;
  spelling.unit = known.value_or(Unit{name, 1, name});
  return spelling;
}

/// None unless every other mark stands between groups of three digits.
std::optional<double> value_of(const Spelling& spelling, char decimal_mark) {
  const std::string_view whole = spelling.mantissa.substr(0, spelling.mantissa.find(decimal_mark));
  const std::string_view fraction =
      spelling.mantissa.substr(std::min(whole.size() + 1, spelling.mantissa.size()));
  if (fraction.find_first_not_of(digits) != std::string_view::npos) return std::nullopt;
  std::string plain{whole};
  if (const auto first = whole.find_first_not_of(digits); first != std::string_view::npos) {
    if (first == 0 || first > 3 || whole[0] == '0') return std::nullopt;
    plain.resize(first);
    for (const std::string_view group : split(whole.substr(first + 1), whole[first])) {
      if (group.size() != 3 || group.find_first_not_of(digits) != std::string_view::npos)
        return std::nullopt;
      plain += group;
    }
  }
  const auto value =
      parse_number<double>(plain.append(".").append(fraction).append(spelling.exponent));
  if (!value) return std::nullopt;
  return (spelling.is_negative ? -*value : *value) * spelling.unit.scale;
}

std::optional<double> plain_number(std::string_view text, char decimal_mark) {
  if (decimal_mark != '.' && text.find('.') != std::string_view::npos) return std::nullopt;
  const std::optional<double> value = parse_number<double>(text);
  return value && forecast::is_usable(*value) ? value : std::nullopt;
}

double read_number(const Cell& cell, const Spelling& spelling, char decimal_mark) {
  const std::optional<double> value = value_of(spelling, decimal_mark == 0 ? '.' : decimal_mark);
  if (decimal_mark == 0 && value != value_of(spelling, ',')) {
    throw cell.error("may have a decimal mark or a thousands mark, and no other number tells which",
                     "say which the file uses with --decimal point or --decimal comma");
  }
  if (!value) {
    throw cell.error(fmt::format("is not a number with a decimal {}, as the others are",
                                 decimal_mark == ',' ? "comma" : "point"),
                     "correct it, or empty the cell");
  }
  if (!forecast::is_usable(*value))
    throw cell.error("is beyond 1e100", "correct it, or empty the cell");
  return *value;
}

}  // namespace

bool is_missing(std::string_view text) {
  constexpr auto marks = std::to_array<std::string_view>(
      {"",        "-",    "--",      "?",       "\u2013",    "\u2014",    "nan",
       "-nan",    "null", "none",    "nil",     "undefined", "na",        "n/a",
       "no data", "inf",  "+inf",    "-inf",    "infinity",  "-infinity", "\u221e",
       "#n/a",    "#nv",  "#div/0!", "#value!", "#num!",     "#ref!"});
  return !is_digit(text, 0) && std::ranges::any_of(marks, [&](std::string_view mark) {
    return std::ranges::equal(text, mark, {},
                              [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  });
}

bool is_number(std::string_view text) {
  if (plain_number(text, '.')) return true;
  const std::optional<Spelling> spelling = take_apart(text);
  return spelling && (value_of(*spelling, '.') || value_of(*spelling, ','));
}

char shown_decimal_mark(std::span<const Cell> cells) {
  for (const Cell& cell : cells) {
    if (cell.text.find_first_of(".,") == std::string_view::npos) continue;
    const std::optional<Spelling> spelling = take_apart(cell.text);
    if (!spelling) continue;
    const bool fits_point = value_of(*spelling, '.').has_value();
    if (fits_point != value_of(*spelling, ',').has_value()) return fits_point ? '.' : ',';
  }
  return 0;
}

NumberColumn read_numbers(std::span<const Cell> cells, char decimal_mark) {
  NumberColumn column;
  const Cell* model = nullptr;  // The cell that settled the unit.
  for (const Cell& cell : cells) {
    std::optional<double>& value = column.values.emplace_back();
    if (is_missing(cell.text)) continue;
    // Most cells are plain, and a column of them needs no more than this.
    if (value = plain_number(cell.text, decimal_mark);
        value && model != nullptr && column.unit.empty())
      continue;
    const std::optional<Spelling> spelling = take_apart(cell.text);
    if (!spelling) throw cell.error("is not a number", "correct it, or empty the cell");
    value = read_number(cell, *spelling, decimal_mark);
    if (value == 0.0 && spelling->unit.name.empty()) continue;  // Zero needs no unit.
    if (model == nullptr) {
      model = &cell;
      column.unit = spelling->unit.base;
    } else if (column.unit != spelling->unit.base) {
      throw cell.error(fmt::format("has another kind of unit than {} on line {}",
                                   quoted(model->text), model->line),
                       "use one unit in a column, or export the data unformatted");
    }
  }
  return column;
}

}  // namespace isobar::formats

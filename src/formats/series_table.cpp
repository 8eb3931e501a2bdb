#include "formats/series_table.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "formats/number_column.h"
#include "formats/table_layout.h"
#include "formats/time_column.h"

namespace isobar::formats {
namespace {

class TableReader {
 public:
  TableReader(std::string_view text, const ReadingHints& hints)
      : hints_{hints}, layout_{find_layout(text, hints, file_.notes)} {
    for (const std::size_t column : columns(ColumnKind::number)) {
      if (usual_mark_ == 0) usual_mark_ = shown_decimal_mark(layout_.cells(column));
    }
  }

  SeriesFile read() && {
    time_column_ = find_time_column();
    const std::vector<WallTime> times = read_time_column();
    const std::vector<std::string> labels = read_labels(times);
    const std::vector<std::size_t> value_columns = columns(ColumnKind::number);
    if (value_columns.empty()) {
      throw Error{ErrorCode::bad_input, "it has times but no column of numbers",
                  "add one, or read the times as values with --time none"};
    }
    for (const std::size_t column : value_columns)
      add_series(column, times, labels, value_columns.size() > 1);
    for (const ColumnKind kind : {ColumnKind::text, ColumnKind::empty}) {
      for (const std::size_t column : columns(kind)) {
        if (!layout_.columns[column].heading.empty() &&
            (labels.empty() || kind == ColumnKind::empty))
          file_.notes.push_back(
              fmt::format("{} holds no numbers and is left out", quoted(name(column))));
      }
    }
    return std::move(file_);
  }

 private:
  std::vector<std::size_t> columns(ColumnKind kind) const {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      if (layout_.columns[i].kind == kind && i != time_column_) found.push_back(i);
    }
    return found;
  }

  std::string name(std::size_t column) const {
    const std::string& heading = layout_.columns[column].heading;
    return heading.empty() ? fmt::format("column {}", column + 1) : heading;
  }

  NumberColumn numbers(std::size_t column) const {
    const std::vector<Cell> cells = layout_.cells(column);
    // Only where semicolons separate is a point as likely to mark thousands.
    const bool has_comma = std::ranges::any_of(
        cells, [](const Cell& cell) { return cell.text.find(',') != std::string_view::npos; });
    const char presumed = layout_.separator == ';' || has_comma ? '\0' : '.';
    for (const char mark : {hints_.decimal_mark, shown_decimal_mark(cells), usual_mark_}) {
      if (mark != 0) return read_numbers(cells, mark);
    }
    return read_numbers(cells, presumed);
  }

  std::size_t column_named(const std::string& wanted) const {
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      if (name(i) == wanted || std::to_string(i + 1) == wanted) return i;
    }
    throw Error{ErrorCode::bad_input, fmt::format("it has no column {}", quoted(wanted)),
                "give --time a heading, a column's number or `none`"};
  }

  std::optional<std::size_t> find_time_column() {
    if (hints_.time_column == "none") return std::nullopt;
    if (!hints_.time_column.empty()) return column_named(hints_.time_column);
    for (const ColumnKind kind : {ColumnKind::date, ColumnKind::time_of_day}) {
      if (const auto column = layout_.find(kind)) return column;
    }
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      if (is_time_heading(layout_.columns[i].heading)) return i;
    }
    const std::vector<std::size_t> candidates = columns(ColumnKind::number);
    if (candidates.size() < 2) return std::nullopt;
    const NumberColumn first = numbers(candidates[0]);
    if (std::ranges::adjacent_find(first.values, std::greater_equal{}) != first.values.end())
      return std::nullopt;
    file_.notes.push_back(fmt::format(
        "{} counts up and is read as the time; use --time to choose another column or none",
        quoted(name(candidates[0]))));
    return candidates[0];
  }

  std::vector<WallTime> read_time_column() {
    if (!time_column_) return {};
    std::vector<Cell> cells = layout_.cells(*time_column_);
    if (layout_.columns[*time_column_].kind == ColumnKind::number) {
      std::vector<double> values;
      for (const std::optional<double>& value : numbers(*time_column_).values) {
        if (!value)
          throw cells[values.size()].error("is not a time", "fill it in, or remove the row");
        values.push_back(*value);
      }
      return times_from_numbers(std::move(values), file_.notes);
    }
    std::vector<std::string> joined(
        cells.size());  // Where date and time of day have a column each.
    const std::vector<std::size_t> clocks = columns(ColumnKind::time_of_day);
    for (std::size_t i = 0; i < cells.size() && !clocks.empty(); ++i) {
      if (cells[i].text.find(':') != std::string_view::npos) continue;
      joined[i] = fmt::format("{} {}", cells[i].text, layout_.rows[i].cell(clocks[0]));
      cells[i].text = joined[i];
    }
    return read_times(cells, hints_.date_order, file_.notes);
  }

  /// The text in those columns of each row.
  std::vector<std::string> labels_from(const std::vector<std::size_t>& naming) const {
    std::vector<std::string> labels;
    for (const Row& row : layout_.rows) {
      std::vector<std::string_view> parts;
      for (const std::size_t column : naming) parts.push_back(row.cell(column));
      labels.push_back(fmt::format("{}", fmt::join(parts, " ")));
    }
    return labels;
  }

  /// One for each row if text tells the rows' series apart, and none if it is only comment.
  std::vector<std::string> read_labels(const std::vector<WallTime>& times) const {
    const std::vector<std::size_t> texts = columns(ColumnKind::text);
    if (texts.empty()) return {};
    std::vector<std::size_t> declared;
    std::ranges::copy_if(texts, std::back_inserter(declared), [&](std::size_t column) {
      return std::set<std::string>{"series", "metric", "host", "instance"}.contains(
          simplified(name(column)));
    });
    std::vector<std::string> labels = labels_from(declared);
    std::set<std::pair<std::string_view, WallTime>> distinct;
    for (std::size_t row = 0; row < times.size(); ++row) distinct.emplace(labels[row], times[row]);
    if (4 * distinct.size() < 3 * times.size()) return labels_from(texts);
    if (declared.empty()) return {};
    return labels;
  }

  void add_series(std::size_t column, const std::vector<WallTime>& times,
                  const std::vector<std::string>& labels, bool is_one_of_several) {
    const NumberColumn read = numbers(column);
    std::map<std::string_view, std::size_t> places;
    for (std::size_t row = 0; row < read.values.size(); ++row) {
      const std::string_view label = labels.empty() ? std::string_view{} : labels[row];
      const auto [place, is_new] = places.try_emplace(label, file_.series.size());
      if (is_new && file_.series.size() == most_series) {
        throw Cell{layout_.rows[row].line, label}.error(
            fmt::format("starts a series past the limit of {}", most_series),
            "export fewer series");
      }
      if (is_new) {
        file_.series.push_back({.name = label.empty() ? name(column)
                                        : is_one_of_several
                                            ? fmt::format("{} {}", label, name(column))
                                            : std::string{label},
                                .unit = read.unit,
                                .has_times = !times.empty()});
      }
      forecast::Series& samples = file_.series[place->second].samples;
      const auto ordinal = static_cast<double>(labels.empty() ? row : samples.size());
      if (const std::optional<double> value = read.values[row])
        samples.push_back({times.empty() ? WallTime{Seconds{ordinal}} : times[row], *value});
    }
  }

  const ReadingHints& hints_;
  SeriesFile file_;
  Layout layout_;
  char usual_mark_ = 0;
  std::optional<std::size_t> time_column_;
};

}  // namespace

SeriesFile read_series_table(std::string_view text, const ReadingHints& hints) {
  return TableReader{text, hints}.read();
}

std::string series_to_csv(const NamedSeries& series) {
  std::string text = fmt::format("time,{}\n", text_cell(series.name));
  for (const auto& [time, value] : series.samples)
    text += fmt::format("{},{}\n", to_iso_text(time), value);
  return text;
}

}  // namespace isobar::formats

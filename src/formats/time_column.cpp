#include "formats/time_column.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <sstream>

#include <date/date.h>
#include <fmt/format.h>

#include "base/statistics.h"
#include "base/text.h"

namespace isobar::formats {
namespace {

struct DateFormat {
  const char* pattern;
  DateOrder order = DateOrder::unknown;
};

// Each list has the longer of two like patterns first.
constexpr auto date_formats = std::to_array<DateFormat>({{"%Y-%m-%d"},
                                                         {"%Y/%m/%d"},
                                                         {"%Y.%m.%d"},
                                                         {"%d.%m.%Y"},
                                                         {"%d.%m.%y"},
                                                         {"%d/%m/%Y", DateOrder::day_first},
                                                         {"%d/%m/%y", DateOrder::day_first},
                                                         {"%d-%m-%Y", DateOrder::day_first},
                                                         {"%m/%d/%Y", DateOrder::month_first},
                                                         {"%m/%d/%y", DateOrder::month_first},
                                                         {"%m-%d-%Y", DateOrder::month_first},
                                                         {"%d %b %Y"},
                                                         {"%d-%b-%Y"},
                                                         {"%d-%b-%y"},
                                                         {"%b %d, %Y"},
                                                         {"%b %d %Y"},
                                                         {"%a, %d %b %Y"},
                                                         {"%a %b %d %Y"}});
constexpr auto clock_formats =
    std::to_array<const char*>({"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"});

// Only names that mean one offset the world over.
constexpr auto named_zones = std::to_array<std::pair<std::string_view, int>>({{"WET", 0},
                                                                              {"WEST", 1},
                                                                              {"CET", 1},
                                                                              {"CEST", 2},
                                                                              {"EET", 2},
                                                                              {"EEST", 3},
                                                                              {"MSK", 3},
                                                                              {"JST", 9},
                                                                              {"EST", -5},
                                                                              {"EDT", -4},
                                                                              {"MST", -7},
                                                                              {"MDT", -6},
                                                                              {"PST", -8},
                                                                              {"PDT", -7}});

/// Respells `20240305T100000Z`, and `Tue Mar 5 10:00:00 UTC 2024` as `date` prints it.
std::string with_date_first(std::string_view text) {
  if (text.size() >= 15 && text.find_first_not_of("0123456789") == 8 && text[8] == 'T' &&
      text[11] != ':') {
    return fmt::format("{}-{}-{} {}:{}:{}", text.substr(0, 4), text.substr(4, 2), text.substr(6, 2),
                       text.substr(9, 2), text.substr(11, 2), text.substr(13));
  }
  if (text[3] != ' ') return std::string{text};
  std::vector<std::string_view> parts = words(text);
  if (parts.size() >= 5 && parts[3].find(':') != std::string_view::npos &&
      parts.back().size() == 4 && parse_number<unsigned>(parts.back()))
    std::rotate(parts.begin() + 3, parts.end() - 1, parts.end());
  return fmt::format("{}", fmt::join(parts, " "));
}

class TimeReader {
 public:
  explicit TimeReader(DateOrder order) : order_{order} { stream_.imbue(std::locale::classic()); }

  std::optional<WallTime> moment(std::string_view text) {
    if (text.size() < 6 || text.size() > 60) return std::nullopt;
    const std::string respelled = with_date_first(text);
    // A column seldom changes its format, so the one that fitted last goes first.
    for (std::size_t tried = 0; tried < date_formats.size(); ++tried) {
      const DateFormat& format = date_formats[usual_];
      std::string_view rest = respelled;
      date::year_month_day day{};
      if ((format.order == DateOrder::unknown || format.order == order_) &&
          take(rest, format.pattern, day) && day.ok() && day.year() >= date::year{1900}) {
        rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of("T, ")));
        if (const auto time = rest.empty() ? Seconds{} : time_of_day(rest))
          return WallTime{date::sys_days{day}.time_since_epoch() + *time};
      }
      usual_ = (usual_ + 1) % date_formats.size();
    }
    return std::nullopt;
  }

  std::optional<Seconds> time_of_day(std::string_view text) {
    if (text.find(':') > 2) return std::nullopt;
    std::string pointed{text};
    std::ranges::replace(pointed, ',', '.');
    const bool has_half = text.find_first_of("APap") != std::string_view::npos;
    for (const char* const pattern : std::span{clock_formats}.subspan(has_half ? 0 : 2)) {
      std::string_view rest = pointed;
      std::chrono::duration<double, std::nano> time{};  // The period sets how many digits are read.
      if (!take(rest, pattern, time)) continue;
      if (const auto offset = zone_offset(trim(rest))) return time - *offset;
    }
    return std::nullopt;
  }

 private:
  static std::optional<Seconds> zone_offset(std::string_view zone) {
    for (const std::string_view universal : {"Z", "UTC", "GMT"}) {
      if (zone.starts_with(universal)) zone.remove_prefix(universal.size());
    }
    if (zone.empty()) return 0s;
    for (const auto& [name, hours] : named_zones) {
      if (zone == name) return hours * 1h;
    }
    if (zone.find_first_of("+-") != 0 || zone.size() < 3 || zone.size() > 6) return std::nullopt;
    const auto hours = parse_number<unsigned>(zone.substr(1, 2));
    const auto minutes =
        zone.size() == 3 ? 0 : parse_number<unsigned>(zone.substr(zone.size() - 2));
    if (!hours || !minutes) return std::nullopt;
    return (zone[0] == '-' ? -1.0 : 1.0) * (*hours * 1h + *minutes * 1min);
  }

  /// Parses the start of `text`, and removes it.
  template <class Value>
  bool take(std::string_view& text, const char* pattern, Value& value) {
    stream_.clear();
    stream_.str(std::string{text});
    try {
      date::from_stream(stream_, pattern, value);
    } catch (
        const std::logic_error&) {  // It lets std::stold's out, on seconds that are a lone dot.
      return false;
    }
    if (stream_.fail()) return false;
    text.remove_prefix(stream_.eof() ? text.size() : static_cast<std::size_t>(stream_.tellg()));
    return true;
  }

  DateOrder order_;
  std::istringstream stream_;
  std::size_t usual_ = 0;
};

/// Stops at the first cell that does not fit.
std::vector<WallTime> read_dates(std::span<const Cell> cells, DateOrder order) {
  TimeReader reader{order};
  std::vector<WallTime> times;
  for (const Cell& cell : cells) {
    const std::optional<WallTime> time = reader.moment(cell.text);
    if (!time) break;
    times.push_back(*time);
  }
  return times;
}

std::vector<WallTime> read_times_of_day(std::span<const Cell> cells) {
  TimeReader reader{DateOrder::unknown};
  std::vector<WallTime> times;
  for (const Cell& cell : cells) {
    const std::optional<Seconds> time = reader.time_of_day(cell.text);
    if (!time) break;
    const double days = times.empty() ? 0 : std::round((times.back() - WallTime{*time}) / 24h);
    times.emplace_back(*time + days * 24h);
  }
  return times;
}

Seconds longest_gap(std::span<const WallTime> times) {
  Seconds longest{};
  for (std::size_t i = 1; i < times.size(); ++i)
    longest = std::max(longest, std::chrono::abs(times[i] - times[i - 1]));
  return longest;
}

/// With both readings valid, the wrong one leaps by a month at each midnight.
std::vector<WallTime> read_dates_either_way(std::span<const Cell> cells,
                                            std::vector<std::string>& notes) {
  std::vector<WallTime> by_day = read_dates(cells, DateOrder::day_first);
  if (by_day.size() == cells.size() && !cells.empty() &&
      read_dates(cells.first(1), DateOrder::unknown).size() == 1)
    return by_day;
  std::vector<WallTime> by_month = read_dates(cells, DateOrder::month_first);
  if (by_day.size() != by_month.size()) return by_day.size() > by_month.size() ? by_day : by_month;
  if (by_day.size() < cells.size() || by_day == by_month) return by_day;

  const Cell& doubtful = cells[std::ranges::mismatch(by_day, by_month).in1 - by_day.begin()];
  const Error doubt = doubtful.error("may have the day or the month first",
                                     "say which with --dates day-first or --dates month-first");
  if (std::min(longest_gap(by_day), longest_gap(by_month)) >= 24h) throw Error{doubt};
  const bool is_day_first = longest_gap(by_day) <= longest_gap(by_month);
  notes.push_back(fmt::format("{}, and is read with the {} first, which leaves no gap; {}",
                              doubt.cause(), is_day_first ? "day" : "month", doubt.remedy()));
  return is_day_first ? by_day : by_month;
}

bool are_spreadsheet_days(const std::vector<double>& numbers) {
  if (numbers.size() < 2) return false;
  const auto [first, last] = std::ranges::minmax(numbers);
  // The years 2000 to 2064, several times a day.
  return first > 36'526 && last < 60'000 &&
         last - first < 0.6 * static_cast<double>(numbers.size());
}

}  // namespace

bool is_date(std::string_view text) {
  if (text.find_first_of("0123456789") == std::string_view::npos || parse_number<double>(text))
    return false;
  return TimeReader{DateOrder::day_first}.moment(text) ||
         TimeReader{DateOrder::month_first}.moment(text);
}

bool is_time_of_day(std::string_view text) {
  return text.find(':') <= 2 && TimeReader{DateOrder::unknown}.time_of_day(text);
}

std::vector<WallTime> read_times(std::span<const Cell> cells, DateOrder order,
                                 std::vector<std::string>& notes) {
  std::vector<WallTime> times = !cells.empty() && is_time_of_day(cells[0].text)
                                    ? read_times_of_day(cells)
                                : order == DateOrder::unknown ? read_dates_either_way(cells, notes)
                                                              : read_dates(cells, order);
  if (times.size() == cells.size()) return times;
  throw cells[times.size()].error("is not a time like the others",
                                  "correct it, or write times like 2024-01-31 23:59:00");
}

std::vector<WallTime> times_from_numbers(std::vector<double> numbers,
                                         std::vector<std::string>& notes) {
  if (are_spreadsheet_days(numbers)) {
    notes.emplace_back("the times are read as a spreadsheet's days since 1900");
    constexpr double days_before_1970 = 25569;
    const auto [first, last] = std::ranges::minmax(numbers);
    const double ticks =
        (last - first) * 86400 >= static_cast<double>(numbers.size() - 1) * 0.99 ? 1 : 1000;
    for (double& number : numbers)
      number = std::round((number - days_before_1970) * 86400 * ticks) / ticks;
  }
  double per_second = 1;
  while (!numbers.empty() && std::abs(numbers[0]) / per_second > 1e11) per_second *= 1000;
  std::vector<WallTime> times;
  for (const double number : numbers) times.emplace_back(Seconds{number / per_second});
  return times;
}

std::string to_iso_text(WallTime time) {
  return date::format("%FT%TZ", std::chrono::round<std::chrono::milliseconds>(time));
}

}  // namespace isobar::formats

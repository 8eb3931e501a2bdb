#include "cli/moment.h"

#include <ctime>

#include "base/error.h"
#include "base/text.h"
#include "os/machine.h"

namespace isobar::cli {
namespace {

// So that an offer that starts now can still be typed in.
constexpr Seconds recent_past = 1min;

std::optional<WallTime> clock_moment(const std::string& text, const std::string& format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  ::localtime_r(&now, &parts);
  parts.tm_sec = 0;
  const char* const rest = ::strptime(text.c_str(), format.c_str(), &parts);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const auto to_time = [&](std::tm copy) {
    copy.tm_isdst = -1;
    const int day = copy.tm_mday;
    const long offset = copy.tm_gmtoff;
    const std::time_t time = format.ends_with("%z") ? ::timegm(&copy) - offset : std::mktime(&copy);
    return std::pair{WallTime{Seconds{time}}, copy.tm_mday == day};
  };
  const auto [time, is_real_day] = to_time(parts);
  if (!is_real_day) return std::nullopt;
  if (format.starts_with("%F") || time + recent_past > os::wall_now()) return time;
  ++parts.tm_mday;
  return to_time(parts).first;
}

}  // namespace

std::optional<WallTime> moment_of(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (text == "now") return os::wall_now();
  if (text.find_first_of(":-") == std::string::npos)
    return os::wall_now() + parse_time(text.substr(text.starts_with('+') ? 1 : 0));
  for (const char* const format : {"%R", "%T", "%F %R", "%F %T", "%FT%R", "%FT%T", "%F %R%z",
                                   "%F %T%z", "%FT%R%z", "%FT%T%z"}) {
    const std::optional<WallTime> time = clock_moment(text, format);
    if (!time) continue;
    if (*time + recent_past > os::wall_now()) return time;
    throw Error{ErrorCode::bad_input, quoted(text) + " has passed", "give a later time"};
  }
  throw Error{ErrorCode::bad_input, quoted(text) + " is not a time",
              "write 22:00, '2031-05-04 22:00', or 90m for that long from now"};
}

}  // namespace isobar::cli

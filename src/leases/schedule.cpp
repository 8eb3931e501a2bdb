#include "leases/schedule.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/host_list.h"
#include "base/text.h"

namespace isobar::leases {
namespace {

constexpr const char* schedule_subject = "schedule";
constexpr std::string_view word_prefix = "word=";
constexpr std::size_t longest_schedule = 64 << 10;

Seconds time_between(const std::string& text, Seconds least, Seconds most) {
  const Seconds time = parse_time(text);
  if (time >= least && time <= most) return time;
  throw Error{ErrorCode::bad_input, fmt::format("{} is out of range", quoted(text)),
              fmt::format("give from {} to {}", to_string(least), to_string(most))};
}

void set_option(Schedule& schedule, const std::string& key, const std::string& value) {
  if (key == "hosts") {
    if (!value.empty()) schedule.hosts = expand_host_list(value);
  } else if (key == "every") {
    schedule.period = time_between(value, 1s, 30 * 24h);
  } else if (key == "timeout") {
    schedule.timeout = time_between(value, 1s, 10min);
  } else if (key == "budget") {
    schedule.daily_budget = parse_size(value);
    if (schedule.daily_budget < Bytes{1'000'000})
      throw Error{ErrorCode::bad_input, quoted(value) + " is too small a budget",
                  "give at least 1MB"};
  } else if (key == "light" && (value == "true" || value == "false")) {
    schedule.is_light = value == "true";
  } else if (key == "iperf3") {
    split_server(value);
    schedule.iperf3 = value;
  } else {
    throw Error{ErrorCode::bad_input, fmt::format("{} cannot be {}", quoted(key), quoted(value)),
                "use hosts, every, budget, light = true, iperf3, run or timeout"};
  }
}

ScheduleText text_of(const access::Decree& decree) {
  ScheduleText text;
  for (const std::string& value : decree.values) {
    const std::size_t mark = std::min(value.find('='), value.size());
    if (value.starts_with(word_prefix)) {
      text.command.push_back(value.substr(word_prefix.size()));
    } else {
      text.options[value.substr(0, mark)] = value.substr(std::min(mark + 1, value.size()));
    }
  }
  return text;
}

}  // namespace

Server split_server(std::string_view text) {
  std::string_view host = text;
  std::optional<std::uint16_t> port = Server{}.port;
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && (text.find(':') == colon || text[colon - 1] == ']')) {
    port = parse_number<std::uint16_t>(text.substr(colon + 1));
    host = text.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const bool is_plain = std::ranges::all_of(host, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view{".-_:"}.find(letter) != std::string_view::npos;
  });
  if (!port || host.empty() || host.size() > 255 || host.starts_with('-') || !is_plain)
    throw Error{ErrorCode::bad_input, quoted(text) + " is not a server", "write HOST or HOST:PORT"};
  return {std::string{host}, *port};
}

bool Schedule::includes(const std::string& host) const {
  return hosts.empty() || std::ranges::count(hosts, host) > 0;
}

std::string Schedule::method() const {
  if (!command.empty()) return "command";
  if (!iperf3.empty()) return "iperf3";
  return is_light ? "ping" : "tcp";
}

Schedule parse_schedule(const std::string& name, const ScheduleText& text) {
  check_name(name, "schedule");
  Schedule schedule{.name = name, .command = text.command};
  for (const auto& [key, value] : text.options) set_option(schedule, key, value);
  if (int{schedule.is_light} + int{!schedule.iperf3.empty()} + int{!schedule.command.empty()} > 1) {
    throw Error{ErrorCode::bad_input, "a schedule is light, probes iperf3 or runs a command",
                "make one for each"};
  }
  if (schedule.hosts.size() == 1 && schedule.iperf3.empty())
    throw Error{ErrorCode::bad_input, "one host has no path to probe", "name at least two"};
  return schedule;
}

access::Decree decree_of(const std::string& name, const ScheduleText& text) {
  access::Decree decree{access::Topic::setting, schedule_subject, name};
  for (const auto& [key, value] : text.options)
    decree.values.push_back(fmt::format("{}={}", key, value));
  for (const std::string& word : text.command)
    decree.values.push_back(std::string{word_prefix} + word);
  if (fmt::formatted_size("{}", fmt::join(decree.values, " ")) > longest_schedule)
    throw Error{ErrorCode::bad_input, "the schedule is longer than 64 KiB",
                "put the command in a script"};
  return decree;
}

const access::Decree* find_schedule(const access::Charter& charter, const std::string& name) {
  return charter.find(access::Topic::setting, schedule_subject, name);
}

std::vector<Schedule> schedules_in(const access::Charter& charter) {
  std::vector<Schedule> schedules;
  for (const access::Decree* decree : charter.about(access::Topic::setting, schedule_subject)) {
    try {
      schedules.push_back(parse_schedule(decree->item, text_of(*decree)));
    } catch (const Error&) {
      continue;
    }
  }
  return schedules;
}

access::Decree stop_decree() { return {access::Topic::setting, "probes", "", {"stopped"}}; }

std::uint64_t stop_version(const access::Charter& charter) {
  const access::Decree* stop = charter.find(access::Topic::setting, stop_decree().subject);
  return stop != nullptr ? stop->version : 0;
}

}  // namespace isobar::leases

#include "profile/routine.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/error.h"
#include "base/host_list.h"
#include "base/text.h"

namespace isobar::profile {
namespace {

constexpr int deepest_routine = 32;
constexpr std::size_t most_routine_parts = 100'000;

class RoutineReader {
 public:
  explicit RoutineReader(std::string_view text) : rest_{text} {}

  Routine read() {
    Routine routine = sequence(0);
    if (!trim(rest_).empty()) fail("; or |");
    return routine;
  }

 private:
  [[noreturn]] void fail(const char* expected) const {
    throw Error{ErrorCode::bad_input,
                fmt::format("the routine needs {} {}", expected,
                            trim(rest_).empty() ? "at its end" : "before " + quoted(trim(rest_))),
                "write one such as '4 * (n1:n2:8MB; dgemm(500)@n[1-2])'"};
  }

  bool take(char sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view until(std::string_view signs) {
    rest_ = trim(rest_);
    const std::string_view word = rest_.substr(0, rest_.find_first_of(signs));
    rest_.remove_prefix(word.size());
    return word;
  }
  std::string_view word() { return until(" \t\r\n();|*@"); }

  void count(std::size_t parts) {
    parts_ += parts;
    if (parts_ > most_routine_parts) fail("at most 100,000 parts");
  }

  Routine sequence(int depth) {
    Routine routine;
    do {
      Routine::Step& step = routine.steps.emplace_back();
      do add_part(step, depth);
      while (take('|'));
    } while (take(';') && !trim(rest_).empty());
    return routine;
  }

  void add_part(Routine::Step& step, int depth) {
    if (depth > deepest_routine) fail("fewer levels");
    if (take('(')) {
      Routine inner = sequence(depth + 1);
      if (!take(')')) fail("a )");
      if (inner.steps.size() > 1) return step.routines.push_back(std::move(inner));
      Routine::Step& only = inner.steps.front();
      std::ranges::move(only.computations, std::back_inserter(step.computations));
      std::ranges::move(only.messages, std::back_inserter(step.messages));
      std::ranges::move(only.routines, std::back_inserter(step.routines));
      return;
    }
    const std::string_view before = rest_;
    const std::string_view first = word();
    const std::optional<std::uint64_t> repeats = parse_number<std::uint64_t>(first);
    if (repeats && take('*')) {
      Routine repeated{std::vector<Routine::Step>(1), *repeats};
      add_part(repeated.steps.front(), depth + 1);
      step.routines.push_back(std::move(repeated));
    } else if (is_valid_name(first) && take('(')) {
      add_computations(step, first);
    } else if (const auto fields = split(first, ':'); fields.size() == 3) {
      add_messages(step, fields);
    } else {
      rest_ = before;
      fail("NAME(SIZES)@HOSTS or FROM:TO:SIZE");
    }
  }

  void add_computations(Routine::Step& step, std::string_view name) {
    Sizes sizes;
    for (const std::string_view text : split(until(")"), ',')) {
      sizes.push_back(parse_amount(trim(text)).value_or(0));
      if (!(sizes.back() > 0)) fail("sizes above zero");
    }
    if (!take(')') || !take('@')) fail("@ and hosts");
    const std::vector<std::string> hosts = expand_host_list(word());
    count(hosts.size());
    for (const std::string& host : hosts)
      step.computations.push_back({std::string{name}, sizes, host});
  }

  void add_messages(Routine::Step& step, const std::vector<std::string_view>& fields) {
    const std::vector<std::string> senders = expand_host_list(fields[0]);
    const std::vector<std::string> receivers = expand_host_list(fields[1]);
    const Bytes size = parse_size(fields[2]);
    count(senders.size() * receivers.size());
    for (const std::string& from : senders) {
      for (const std::string& to : receivers) {
        if (from != to) step.messages.push_back({from, to, size});
      }
    }
  }

  std::string_view rest_;
  std::size_t parts_ = 0;
};

/// Processes on one host share it evenly, and speed up as others end.
Seconds time_to_compute(const std::vector<Computation>& computations, const Prices& prices) {
  std::map<std::string, std::vector<Seconds>> work;
  for (const Computation& one : computations) work[one.host].push_back(prices.computation(one));
  Seconds longest{};
  for (auto& [host, times] : work) {
    std::ranges::sort(times);
    Seconds total{};
    for (std::size_t i = 0; i < times.size(); ++i)
      total += (times[i] - (i == 0 ? 0s : times[i - 1])) / prices.share(host, times.size() - i);
    longest = std::max(longest, total);
  }
  return longest;
}

}  // namespace

Routine parse_routine(std::string_view text) { return RoutineReader{text}.read(); }

RoutineCost cost_of(const Routine& routine, const Prices& prices) {
  RoutineCost total;
  for (const Routine::Step& step : routine.steps) {
    std::vector<RoutineCost> parts{
        {.computing = time_to_compute(step.computations, prices)},
        {.communicating = step.messages.empty() ? 0s : prices.messages(step.messages)}};
    for (const Routine& inner : step.routines) parts.push_back(cost_of(inner, prices));
    const RoutineCost longest = std::ranges::max(parts, {}, &RoutineCost::total);
    total.computing += longest.computing * routine.repeats;
    total.communicating += longest.communicating * routine.repeats;
  }
  return total;
}

}  // namespace isobar::profile

#include "profile/ranges.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/error.h"
#include "base/host_list.h"
#include "base/text.h"
#include "profile/profile.h"

namespace isobar::profile {

Range parse_range(std::string_view text, std::size_t steps) {
  const auto refusal = [&](const char* cause) {
    return Error{
        ErrorCode::bad_input, fmt::format("the sizes {} {}", quoted(text), cause),
        "write a range such as n=100..2000, or up to 40 numbers or files with commas between"};
  };
  Range range;
  std::string_view list = text;
  if (const std::size_t equals = text.find('=');
      equals != std::string_view::npos && is_valid_name(text.substr(0, equals))) {
    range.name = text.substr(0, equals);
    list.remove_prefix(equals + 1);
  }
  const auto add = [&](std::string value) {
    if (std::ranges::count(range.values, value) == 0) range.values.push_back(std::move(value));
    if (range.values.size() > Profile::most_observations) throw refusal("are too many");
  };
  for (const std::string_view item : split(list, ',')) {
    if (trim(item).empty()) throw refusal("have an empty one");
    const std::vector<std::string_view> ends = split(trim(item), "..");
    const std::optional<double> low = parse_amount(ends.front());
    if (ends.size() != 2 || !low) {
      add(std::string{trim(item)});
      continue;
    }
    const double high = parse_amount(ends.back()).value_or(0);
    const bool rises = *low >= 1 && high > *low;
    if (!rises) throw refusal("do not rise from 1 or more");
    for (std::size_t step = 0; step < steps; ++step)
      add(fmt::format("{:.0f}", *low * std::pow(high / *low, 1.0 * step / (steps - 1))));
  }
  return range;
}

std::vector<std::vector<std::string>> combinations_of(const std::vector<Range>& ranges,
                                                      std::size_t most) {
  using Place = std::vector<std::size_t>;
  std::vector<Place> places(1);
  for (const Range& range : ranges) {
    std::vector<Place> longer;
    for (const Place& place : places) {
      for (std::size_t i = 0; i < range.values.size(); ++i) longer.emplace_back(place).push_back(i);
    }
    places = std::move(longer);
  }
  // Each next one is the farthest from those taken, which starts with the corners.
  std::vector<double> clearance(places.size(), HUGE_VAL);
  for (std::size_t taken = 0; taken < std::min(most, places.size()); ++taken) {
    const Place& next = places[std::ranges::max_element(clearance) - clearance.begin()];
    for (std::size_t i = 0; i < places.size(); ++i) {
      double apart = 0;
      for (std::size_t r = 0; r < ranges.size(); ++r)
        apart += std::pow((1.0 * places[i][r] - next[r]) / ranges[r].values.size(), 2);
      clearance[i] = std::min(clearance[i], apart);
    }
  }
  std::vector<std::vector<std::string>> combinations;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (clearance[i] > 0) continue;
    std::vector<std::string>& values = combinations.emplace_back();
    for (std::size_t r = 0; r < ranges.size(); ++r)
      values.push_back(ranges[r].values[places[i][r]]);
  }
  return combinations;
}

}  // namespace isobar::profile

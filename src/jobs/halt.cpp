#include "jobs/halt.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace isobar::jobs {

Halt Halt::parse(std::string_view text) {
  if (text == "never" || text == "0") return {};
  if (text == "1" || text == "2") return {.trigger = Trigger::failure, .is_at_once = text == "2"};
  const Error unreadable{ErrorCode::bad_input, "cannot read --halt " + quoted(text),
                         "write one such as now,fail=1 or soon,success=20%"};
  const auto parts = split(text, ',');
  if (parts.size() != 2 || (parts[0] != "now" && parts[0] != "soon")) throw Error{unreadable};
  const auto sides = split(parts[1], '=');
  Halt halt{.is_percentage = sides.back().ends_with('%'), .is_at_once = parts[0] == "now"};
  if (sides[0] == "fail") halt.trigger = Trigger::failure;
  if (sides[0] == "success") halt.trigger = Trigger::success;
  if (sides[0] == "done") halt.trigger = Trigger::either;
  halt.amount = parse_number<double>(sides.back().substr(0, sides.back().find('%'))).value_or(0);
  const bool is_in_range = halt.amount > 0 && halt.amount < 1e12;
  if (halt.trigger == Trigger::never || !is_in_range) throw Error{unreadable};
  return halt;
}

std::uint64_t Halt::count(std::uint64_t tasks) const {
  return std::max(1.0, std::ceil(is_percentage ? amount * tasks / 100 : amount));
}

std::uint64_t count_towards(Halt::Trigger trigger, std::uint64_t successes,
                            std::uint64_t failures) {
  using enum Halt::Trigger;
  return (trigger == success || trigger == either ? successes : 0) +
         (trigger == failure || trigger == either ? failures : 0);
}

}  // namespace isobar::jobs

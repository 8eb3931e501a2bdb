#include "access/rights.h"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace isobar::access {
namespace {
constexpr auto names =
    std::to_array<std::string_view>({"read", "measure", "files", "run", "admin"});
}

std::string_view to_string(Right right) { return names[static_cast<std::size_t>(right)]; }

Rights::Rights(std::initializer_list<Right> rights) {
  for (const Right right : rights) grant(right);
}

void Rights::grant(Right right) {
  bits_ |= right == Right::admin ? (1U << names.size()) - 1 : bit(right) | bit(Right::read);
}

Rights Rights::parse(std::string_view list) {
  Rights rights;
  for (const std::string_view word : split(list, ',')) {
    const auto* const name = std::ranges::find(names, trim(word));
    if (name == names.end()) {
      throw Error{ErrorCode::bad_input, fmt::format("{} is not a right", quoted(word)),
                  fmt::format("choose among {}", fmt::join(names, ", "))};
    }
    rights.grant(static_cast<Right>(name - names.begin()));
  }
  return rights;
}

std::string Rights::to_string() const {
  std::vector<std::string_view> held;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (holds(static_cast<Right>(i))) held.push_back(names[i]);
  }
  return fmt::format("{}", fmt::join(held, ","));
}

}  // namespace isobar::access

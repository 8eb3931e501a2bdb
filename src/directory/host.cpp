#include "directory/host.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.h"
#include "base/host_list.h"
#include "base/text.h"

namespace isobar::directory {

std::string_view to_string(State state) {
  constexpr auto names = std::to_array<std::string_view>({"alive", "suspect", "dead", "left"});
  return names[static_cast<std::size_t>(state)];
}

std::vector<Host> one_per_name(std::vector<Host> hosts) {
  const auto name = [](const Host& host) -> const std::string& { return host.record->name; };
  std::ranges::sort(hosts, [&](const Host& a, const Host& b) {
    if (name(a) != name(b)) return natural_less(name(a), name(b));
    return std::pair{a.state, a.age} < std::pair{b.state, b.age};
  });
  hosts.erase(std::ranges::unique(hosts, {}, name).begin(), hosts.end());
  return hosts;
}

const Host& find_host(std::span<const Host> hosts, std::string_view name) {
  for (const Host& host : hosts) {
    if (host.record->name == name) return host;
  }
  throw Error{ErrorCode::not_found, fmt::format("no host is named {}", quoted(name)),
              "see `isobar hosts` for the names in this grid"};
}

void check_may_answer(const Host& host) {
  if (host.may_answer()) return;
  throw Error{ErrorCode::unreachable,
              fmt::format("{} {}", host.record->name,
                          host.state == State::left ? "has left the grid"
                                                    : "is unreachable and listed as dead"),
              "start `isobar agent` there, or check the network to it"};
}

void check_certified_name(const HostRecord& host, std::string_view certified) {
  if (host.name == certified) return;
  throw Error{ErrorCode::refused,
              fmt::format("the host listed as {} is certified as {}", host.name, quoted(certified)),
              "tell the grid's admin: a member is spreading false records"};
}

}  // namespace isobar::directory

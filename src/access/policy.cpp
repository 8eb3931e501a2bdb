#include "access/policy.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "base/error.h"
#include "base/host_list.h"
#include "base/text.h"

namespace isobar::access {

void check_right(const Identity& user, Right needed) {
  if (user.role == Role::user && user.rights.holds(needed)) return;
  throw Error{ErrorCode::refused,
              fmt::format("{} lacks the '{}' right", user.name, to_string(needed)),
              fmt::format("ask the grid's admin for `isobar invite --user NAME --rights {}`",
                          to_string(needed))};
}

void check_terms(const Terms& terms, const KeyId& presenter, const HostId& self, WallTime now) {
  if (now > terms.expires || terms.expires > now + 2 * request_lifetime) {
    throw Error{ErrorCode::refused, "the signed request is out of date",
                fmt::format("set the clocks of both machines to within {}",
                            isobar::to_string(request_lifetime))};
  }
  if (terms.carrier != presenter || std::ranges::find(terms.targets, self) == terms.targets.end()) {
    throw Error{ErrorCode::refused, "the request was signed for another route or host",
                "run the command again"};
  }
}

void allow_guest(HostPolicy& policy, std::string_view guest) {
  const auto parts = split(guest, '=');
  check_name(parts.front(), "user");
  const auto uid = parts.size() == 2 ? parse_number<std::uint32_t>(parts.back()) : std::nullopt;
  const bool unprivileged = uid && *uid != 0 && *uid != std::numeric_limits<std::uint32_t>::max();
  if (policy.agent_is_root ? !unprivileged : parts.size() != 1) {
    throw Error{ErrorCode::bad_input, fmt::format("cannot allow {}", quoted(guest)),
                policy.agent_is_root ? "a root agent needs NAME=UID with an unprivileged uid"
                                     : "only a root agent can switch accounts, so give just NAME"};
  }
  policy.guests[std::string{parts.front()}] = uid;
}

std::optional<std::uint32_t> account_for(const Identity& user, const HostPolicy& policy) {
  check_right(user, Right::run);
  if (policy.measure_only) {
    throw Error{ErrorCode::refused, "this host only takes measurements",
                "choose another host, or restart its agent without --measure-only"};
  }
  if (user.name == policy.owner) return std::nullopt;
  const auto guest = policy.guests.find(user.name);
  if (guest != policy.guests.end()) return guest->second;
  throw Error{
      ErrorCode::refused,
      fmt::format("this host belongs to {}, who has not allowed {} on it", policy.owner, user.name),
      fmt::format("ask them to start its agent with --allow-user {}{}", user.name,
                  policy.agent_is_root ? "=UID" : "")};
}

}  // namespace isobar::access

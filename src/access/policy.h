#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "access/identity.h"
#include "base/units.h"

// Who may do what on one host. Each check throws Error with ErrorCode::refused.
namespace isobar::access {

/// The limits that a user signs along with a request.
struct Terms {
  WallTime expires;
  KeyId carrier;                ///< The only peer that may present it and speak for the user.
  std::vector<HostId> targets;  ///< The only hosts that may act on it.
};

/// How long a signed request lasts, which is also how far clocks may differ.
inline constexpr Seconds request_lifetime = 15min;

void check_right(const Identity& user, Right needed);
void check_terms(const Terms& terms, const KeyId& presenter, const HostId& self, WallTime now);

/// What a host's owner allows.
struct HostPolicy {
  std::string owner;
  bool measure_only = false;
  bool agent_is_root = false;
  std::map<std::string, std::optional<std::uint32_t>> guests;  ///< Each with its own uid, or none.
};

/// Adds a guest written as `NAME` or `NAME=UID`.
void allow_guest(HostPolicy& policy, std::string_view guest);

/// The uid under which `user`'s work runs; none means the agent's own account.
std::optional<std::uint32_t> account_for(const Identity& user, const HostPolicy& policy);

}  // namespace isobar::access

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "access/charter.h"
#include "access/identity.h"
#include "base/error.h"

// What one host accepts. No decree overrides it. Each check throws Error with ErrorCode::refused.
namespace isobar::access {

/// The limits that a user signs along with a request.
struct Terms {
  WallTime expires;
  KeyId carrier;                ///< The only peer that may present it and speak for the user.
  std::vector<HostId> targets;  ///< The only hosts that may act on it.
};

/// How long a signed request lasts, which is also how far clocks may differ.
inline constexpr Seconds request_lifetime = 15min;

/// How long a signed job lasts. Resuming it signs it anew.
inline constexpr Seconds job_lifetime = 30 * 24h;

/// A job is passed on by its holder, which is its carrier, and by the hosts that work for it.
void check_job_terms(const Terms& terms, const KeyId& presenter, const HostId& self, WallTime now);
void check_terms(const Terms& terms, const KeyId& presenter, const HostId& self, WallTime now);

/// Whose work a host takes. It is published, so that placement can tell.
struct Admission {
  std::string owner;
  std::vector<std::string> guests;  ///< Users and `@groups`.
  std::vector<std::string> denied;
  bool measure_only = false;

  bool operator==(const Admission&) const = default;
};

/// None if the host takes that user's work.
std::optional<Error> refusal_of(const Admission& admission, const Charter& charter,
                                const std::string& user);

/// The unprivileged uids, `first` to `last`, that a root agent gives to other users.
struct AccountPool {
  std::uint32_t first = 0;
  std::uint32_t last = 0;

  /// Reads `FIRST-LAST`, or `none`.
  static std::optional<AccountPool> parse(std::string_view text);
};

/// On each command, whoever runs it. Zero is no limit.
struct Limits {
  std::uint32_t commands = 0;
  Seconds time{};
  Bytes memory;
  std::uint32_t niceness = 0;
  std::string yield_when;        ///< A selector. While it holds, a farm's tasks are paused.
  Seconds yield_patience = 60s;  ///< After that, they start again elsewhere.
};

struct HostPolicy {
  Admission admission;
  std::optional<KeyId> owner_key;  ///< With none, the owner's name is enough.
  bool agent_is_root = false;
  std::map<std::string, std::uint32_t> accounts;  ///< Of guests who were given one by name.
  std::optional<AccountPool> pool;
  Limits limits;
};

bool is_owner(const HostPolicy& policy, const Identity& user);

/// Refuses a user whose work the host does not take.
void check_admitted(const HostPolicy& policy, const Charter& charter, const Identity& user);
/// Refuses a command for which there is no room beside those that are `running`.
void check_room(const Limits& limits, std::uint32_t running);

/// Adds a guest written as `NAME`, `@GROUP` or `NAME=UID`.
void allow_guest(HostPolicy& policy, std::string_view guest);

/// Throws Error unless it is a user's name or `@` and a group's.
void check_user_or_group(std::string_view text);

}  // namespace isobar::access

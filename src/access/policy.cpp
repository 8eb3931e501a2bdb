#include "access/policy.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "access/entitlement.h"
#include "base/host_list.h"
#include "base/text.h"

namespace isobar::access {

namespace {

std::optional<std::uint32_t> unprivileged_uid(std::string_view text) {
  const auto uid = parse_number<std::uint32_t>(text);
  return uid == 0U || uid == std::numeric_limits<std::uint32_t>::max() ? std::nullopt : uid;
}

}  // namespace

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

void check_job_terms(const Terms& terms, const KeyId& presenter, const HostId& self, WallTime now) {
  if (now > terms.expires || terms.expires > now + job_lifetime + request_lifetime) {
    throw Error{ErrorCode::refused, "the job's signature is out of date",
                "check the clocks, and renew it with `isobar jobs resume`"};
  }
  const bool works_for_it = std::ranges::count(terms.targets, presenter) > 0;
  check_terms({now, works_for_it ? presenter : terms.carrier, terms.targets}, presenter, self, now);
}

std::optional<Error> refusal_of(const Admission& admission, const Charter& charter,
                                const std::string& user) {
  if (admission.measure_only) {
    return Error{ErrorCode::refused, "this host only takes measurements",
                 "choose another host, or ask its owner to restart its agent with --reset"};
  }
  const bool is_welcome = user == admission.owner || is_among(charter, user, admission.guests);
  if (is_welcome && !is_among(charter, user, admission.denied)) return std::nullopt;
  return Error{
      ErrorCode::refused,
      fmt::format("this host belongs to {}, who has not allowed {} on it", admission.owner, user),
      is_welcome ? "choose another host"
                 : fmt::format("ask them to start its agent with --allow-user {}", user)};
}

bool is_owner(const HostPolicy& policy, const Identity& user) {
  return user.name == policy.admission.owner &&
         (!policy.owner_key || user.is_named_by_root || user.key == policy.owner_key ||
          std::ranges::count(user.namesakes, *policy.owner_key) > 0);
}

void check_admitted(const HostPolicy& policy, const Charter& charter, const Identity& user) {
  if (const auto refusal = refusal_of(policy.admission, charter, user.name)) throw Error{*refusal};
  if (user.name == policy.admission.owner && !is_owner(policy, user)) {
    throw Error{ErrorCode::refused,
                fmt::format("this host belongs to another user named {}", user.name),
                "ask an admin for credentials under a name of your own"};
  }
}

void check_room(const Limits& limits, std::uint32_t running) {
  if (limits.commands == 0 || running < limits.commands) return;
  throw Error{ErrorCode::busy,
              fmt::format("its owner allows only {} at once", counted(limits.commands, "command")),
              "wait for one to end, or choose another host"};
}

std::optional<AccountPool> AccountPool::parse(std::string_view text) {
  if (text == "none") return std::nullopt;
  const auto ends = split(text, '-');
  const auto first = unprivileged_uid(ends.front());
  const auto last = unprivileged_uid(ends.back());
  if (first && last && *first <= *last && ends.size() <= 2) return AccountPool{*first, *last};
  throw Error{ErrorCode::bad_input,
              fmt::format("{} is not a range of unprivileged uids", quoted(text)),
              "write one such as 70000-70099, or none"};
}

void check_user_or_group(std::string_view text) {
  const bool is_group = text.starts_with('@');
  check_name(text.substr(is_group ? 1 : 0), is_group ? "group" : "user");
}

void allow_guest(HostPolicy& policy, std::string_view guest) {
  const auto parts = split(guest, '=');
  const std::string name{parts.front()};
  check_user_or_group(name);
  const auto refuse = [&](const char* remedy) {
    return Error{ErrorCode::bad_input, fmt::format("cannot allow {}", quoted(guest)), remedy};
  };
  if (parts.size() > 1) {
    if (!policy.agent_is_root)
      throw refuse("only a root agent can switch accounts, so give just NAME");
    const auto uid = unprivileged_uid(parts.back());
    if (!uid || parts.size() > 2 || name.starts_with('@'))
      throw refuse("write a user's NAME=UID, with an unprivileged uid");
    policy.accounts[name] = *uid;
  } else if (policy.agent_is_root && !policy.pool) {
    throw refuse("a root agent with no --accounts needs NAME=UID, with an unprivileged uid");
  }
  policy.admission.guests.push_back(name);
}

}  // namespace isobar::access

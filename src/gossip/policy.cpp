#include "gossip/policy.h"

#include <map>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace isobar::gossip {
namespace {

constexpr Seconds shortest_refresh = 100ms;

std::map<std::string, PolicyMaker>& makers() {
  static std::map<std::string, PolicyMaker> table{{"adaptive", make_adaptive},
                                                  {"hierarchical", make_hierarchical},
                                                  {"random", make_random},
                                                  {"super-peer", make_super_peer}};
  return table;
}

}  // namespace

PolicyRegistration::PolicyRegistration(const char* name, PolicyMaker maker) noexcept {
  makers()[name] = maker;
}

std::vector<std::string> policy_names() {
  std::vector<std::string> names;
  for (const auto& [name, maker] : makers()) names.push_back(name);
  return names;
}

std::unique_ptr<Policy> make_policy(const Settings& settings, Seed seed) {
  const auto maker = makers().find(settings.policy);
  if (maker == makers().end()) {
    throw Error{ErrorCode::bad_input, fmt::format("{} is not a policy", quoted(settings.policy)),
                fmt::format("choose among {}", fmt::join(policy_names(), ", "))};
  }
  if (!(settings.refresh >= shortest_refresh && settings.expiry >= settings.refresh)) {
    throw Error{ErrorCode::bad_input,
                "records would expire before they are refreshed, or never rest",
                fmt::format("give a refresh of at least {}, and an expiry no shorter",
                            to_string(shortest_refresh))};
  }
  return maker->second(settings, seed);
}

}  // namespace isobar::gossip

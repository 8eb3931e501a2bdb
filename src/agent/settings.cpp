#include "agent/settings.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/host_list.h"
#include "base/text.h"
#include "directory/selector.h"
#include "store/tables.h"

namespace isobar::agent {
namespace {

// Between the ranges that systemd and the distributions give out.
constexpr const char* default_accounts = "60800-61055";
constexpr std::size_t most_description_bytes = 4 << 10;

template <class Visitor>
void visit_kept(Settings& settings, Visitor visit) {
  visit("site", settings.site);
  visit("cluster", settings.cluster);
  visit("properties", settings.properties);
  visit("slots", settings.slots);
  visit("listen", settings.listen);
  visit("any_port", settings.takes_any_port);
  visit("advertise", settings.advertised);
  visit("tunnel", settings.tunnel);
  visit("no_relay", settings.refuses_to_relay);
  visit("owner", settings.owner);
  visit("measure_only", settings.measure_only);
  visit("guests", settings.guests);
  visit("denied", settings.denied);
  visit("accounts", settings.accounts);
  visit("max_commands", settings.most_commands);
  visit("max_time", settings.most_time);
  visit("max_memory", settings.most_memory);
  visit("nice", settings.niceness);
  visit("cache", settings.cache);
  visit("cache_size", settings.cache_size);
  visit("yield_when", settings.yield_when);
  visit("yield_for", settings.yield_patience);
}

std::string stored_form(const std::string& text) { return text; }
std::string stored_form(std::uint32_t number) { return std::to_string(number); }
std::string stored_form(const std::vector<std::string>& list) {
  return fmt::format("{}", fmt::join(list, std::string_view{"\0", 1}));
}

void restore(const std::string& stored, std::string& text) { text = stored; }
void restore(const std::string& stored, bool& flag) { flag = stored == "1"; }
void restore(const std::string& stored, std::uint32_t& number) {
  number = parse_number<std::uint32_t>(stored).value_or(0);
}
void restore(const std::string& stored, std::vector<std::string>& list) {
  if (stored.empty()) return;
  for (const std::string_view part : split(stored, '\0')) list.emplace_back(part);
}

}  // namespace

std::optional<std::string> tunnel_address(const std::string& tunnel, const HostId& host) {
  const std::string prefix = host.hex() + "@";
  return tunnel.starts_with(prefix) ? std::optional{tunnel.substr(prefix.size())} : std::nullopt;
}

void recall_settings(store::Tables& tables, Settings& settings) {
  if (settings.resets) return;
  visit_kept(settings, [&]<class Value>(const char* key, Value& value) {
    if (value == Value{}) restore(tables.setting(key).value_or(""), value);
  });
}

void keep_settings(store::Tables& tables, Settings settings) {
  visit_kept(settings, [&](const char* key, const auto& value) {
    tables.put_setting(key, stored_form(value));
  });
}

access::HostPolicy policy_of(const Settings& settings) {
  access::HostPolicy policy{
      .admission = {.owner = settings.owner,
                    .denied = settings.denied,
                    .measure_only = settings.measure_only},
      .agent_is_root = ::geteuid() == 0,
      .limits = {.commands = settings.most_commands, .niceness = settings.niceness}};
  if (!settings.most_time.empty()) policy.limits.time = parse_time(settings.most_time);
  if (!settings.most_memory.empty()) policy.limits.memory = parse_size(settings.most_memory);
  if (!settings.cache_size.empty()) parse_size(settings.cache_size);
  if (!settings.cache.empty() && !settings.cache.starts_with('/'))
    throw Error{ErrorCode::bad_input, "--cache is not a full path", "give one such as /scratch"};
  policy.limits.yield_when = settings.yield_when;
  const directory::Selector readable{settings.yield_when};
  if (!settings.yield_patience.empty())
    policy.limits.yield_patience = parse_time(settings.yield_patience);
  if (!settings.owner.empty()) check_name(settings.owner, "user");
  for (const std::string& denied : settings.denied) access::check_user_or_group(denied);
  if (policy.agent_is_root) {
    policy.pool = access::AccountPool::parse(settings.accounts.empty() ? default_accounts
                                                                       : settings.accounts);
  } else if (!settings.accounts.empty()) {
    throw Error{ErrorCode::bad_input, "only a root agent can switch accounts",
                "leave out --accounts, and name guests with --allow-user"};
  }
  for (const std::string& guest : settings.guests) access::allow_guest(policy, guest);
  if (policy.pool && settings.guests.empty()) policy.admission.guests = {access::everyone};
  return policy;
}

directory::HostRecord record_of(const Settings& settings) {
  if (!settings.site.empty()) check_name(settings.site, "site");
  if (!settings.cluster.empty()) check_name(settings.cluster, "cluster");
  if (stored_form(settings.properties).size() + stored_form(settings.guests).size() +
          stored_form(settings.denied).size() >
      most_description_bytes) {
    throw Error{ErrorCode::bad_input, "the properties and users come to more than 4 KiB",
                "name groups, and give long values with `isobar set`"};
  }
  directory::HostRecord record{.name = settings.name,
                               .site = settings.site,
                               .cluster = settings.cluster,
                               .slots = settings.slots,
                               .is_advertised = !settings.advertised.empty(),
                               .relays = !settings.refuses_to_relay};
  for (const std::string& text : settings.properties) {
    auto [key, value] = directory::parse_property(text);
    record.properties[key] = std::move(value);
  }
  return record;
}

}  // namespace isobar::agent

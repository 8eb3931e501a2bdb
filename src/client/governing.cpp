#include "client/governing.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "client/link.h"
#include "client/signing.h"
#include "wire/fields.h"

namespace isobar::client {
namespace {

using access::Decree;
using access::Topic;
using directory::Directory;

std::vector<std::string> paths_of(const Directory& grid, const std::string& domains) {
  if (trim(domains).empty()) grid.resolve("");
  std::vector<std::string> paths;
  for (const std::string_view part : split_host_list(domains)) {
    const bool is_path = part.starts_with('/') || part.starts_with('@');
    for (const std::string& name :
         is_path ? std::vector{std::string{part}} : expand_host_list(part))
      paths.push_back(grid.resolve(name));
  }
  return paths;
}

Decree withdrawal_of(const Directory& grid, Decree decree, const std::string& absence,
                     const char* listing) {
  if (grid.charter().find(decree.topic, decree.subject, decree.item) == nullptr)
    throw Error{ErrorCode::not_found, absence, fmt::format("see `isobar {}`", listing)};
  decree.is_withdrawn = true;
  return decree;
}

void check_known(const Directory& grid, const std::string& who) {
  access::check_user_or_group(who);
  const bool is_group = who.starts_with('@');
  if (who == access::everyone ||
      !grid.charter()
           .about(is_group ? Topic::member : Topic::user, who.substr(is_group ? 1 : 0))
           .empty())
    return;
  throw Error{ErrorCode::not_found,
              fmt::format("there is no {} {}", is_group ? "group" : "user", quoted(who)),
              is_group ? "make it with `isobar group add`"
                       : "invite them first, or write a group as @NAME"};
}

std::string alias_name(const std::string& written) {
  std::string name = written.substr(written.starts_with('@') ? 1 : 0);
  check_name(name, "alias");
  return name;
}

/// `@NAME` stands for a site too, so an alias must not hide one.
void check_not_a_site(const Directory& grid, const std::string& name) {
  if (std::ranges::none_of(grid.hosts(),
                           [&](const auto& host) { return grid.site_of(host) == name; }))
    return;
  throw Error{ErrorCode::bad_input, fmt::format("{} is the name of a site", name),
              "choose another"};
}

/// The other virtual cluster that holds the host during some of that time.
const Decree* rival_for(const Directory& grid, const Decree& wanted, const std::string& host) {
  for (const Decree* other : grid.charter().on(Topic::alias)) {
    if (other->subject != wanted.subject && !other->users.empty() && other->from < wanted.until &&
        wanted.from < other->until && std::ranges::count(other->values, host) > 0)
      return other;
  }
  return nullptr;
}

}  // namespace

Unreached enact(Client& client, const std::vector<Decree>& decrees) {
  Link& link = client.link();
  link.user(access::Right::admin);
  wire::Request request;
  wire::Warrants& warrants = *request.mutable_decree();
  for (const Decree& decree : decrees)
    *warrants.add_warrants() =
        sign_decree(decree, link.directory().charter(), link.credentials(access::Right::admin));
  Unreached unreached = wire::texts_of(link.ask(nullptr, request).unreached().hosts());
  std::erase_if(unreached, std::not_fn(is_valid_name));
  link.forget();
  return unreached;
}

void check_user_name(const std::string& name) {
  check_name(name, "user");
  if (name == access::everyone)
    throw Error{ErrorCode::bad_input, "'everyone' stands for all users", "choose another name"};
}

Unreached set_properties(Client& client, const std::string& domains,
                         const std::vector<std::string>& settings) {
  const Directory& grid = client.directory();
  std::vector<Decree> decrees;
  for (const std::string& path : paths_of(grid, domains)) {
    const auto host =
        std::ranges::find(grid.hosts(), path, [](const auto& each) { return each.record->name; });
    for (const std::string& setting : settings) {
      const auto [key, value] = directory::parse_property(setting);
      if (host != grid.hosts().end() && host->record->properties.contains(key)) {
        throw Error{ErrorCode::refused, fmt::format("the owner of {} has set {}", path, key),
                    "ask them to change the --property of its agent"};
      }
      decrees.push_back({Topic::property, path, key, {value}});
    }
  }
  return enact(client, decrees);
}

Unreached unset_properties(Client& client, const std::string& domains,
                           const std::vector<std::string>& keys) {
  std::vector<Decree> decrees;
  for (const std::string& path : paths_of(client.directory(), domains)) {
    for (const std::string& key : keys) {
      decrees.push_back(withdrawal_of(client.directory(), {Topic::property, path, key},
                                      fmt::format("{} was not set on {}", quoted(key), path),
                                      "domains"));
    }
  }
  return enact(client, decrees);
}

Unreached grant(Client& client, const std::string& who, std::optional<access::Rights> rights,
                const std::string& domains) {
  const Directory& grid = client.directory();
  if (rights) check_known(grid, who);
  if (rights && rights->holds(access::Right::admin)) {
    throw Error{ErrorCode::bad_input, "the admin right comes only with credentials",
                "use `isobar invite --user NAME --rights admin`"};
  }
  // A domain that has lost its hosts can still be taken off the list.
  const bool is_listed = !rights && grid.charter().find(Topic::grant, domains, who) != nullptr;
  std::vector<Decree> decrees;
  for (const std::string& path : is_listed ? std::vector{domains} : paths_of(grid, domains)) {
    const bool is_declared = std::ranges::any_of(grid.hosts(), [&](const directory::Host& host) {
      return std::ranges::count(host.record->lineage(), path) > 0;
    });
    if (rights && !is_declared) {
      throw Error{
          ErrorCode::bad_input, fmt::format("no host says that it is in {}", path),
          "name hosts, or a site or cluster that agents were given with --site and --cluster"};
    }
    decrees.push_back(
        rights ? Decree{Topic::grant, path, who, {rights->to_string()}}
               : withdrawal_of(grid, {Topic::grant, path, who},
                               fmt::format("the list of {} does not name {}", path, quoted(who)),
                               "users"));
  }
  return enact(client, decrees);
}

Unreached change_group(Client& client, const std::string& group,
                       const std::vector<std::string>& users, bool joins) {
  const std::string name = group.substr(group.starts_with('@') ? 1 : 0);
  check_name(name, "group");
  std::vector<Decree> decrees;
  for (const std::string& user : users) {
    check_user_name(user);
    if (joins) check_known(client.directory(), user);
    const Decree decree{Topic::member, name, user};
    decrees.push_back(joins ? decree
                            : withdrawal_of(client.directory(), decree,
                                            fmt::format("{} is not in @{}", user, name), "users"));
  }
  return enact(client, decrees);
}

Unreached add_alias(Client& client, const std::string& name,
                    const std::vector<std::string>& originals) {
  const Directory& grid = client.directory();
  const Decree alias{.topic = Topic::alias,
                     .subject = alias_name(name),
                     .values = paths_of(grid, fmt::format("{}", fmt::join(originals, ",")))};
  check_not_a_site(grid, alias.subject);
  const Decree* old = grid.charter().find(Topic::alias, alias.subject);
  if (old != nullptr && !old->users.empty() && grid.now() < old->until) {
    throw Error{ErrorCode::busy, fmt::format("@{} is a virtual cluster", alias.subject),
                "choose another name"};
  }
  return enact(client, {alias});
}

Unreached remove_alias(Client& client, const std::string& name) {
  return enact(client,
               {withdrawal_of(client.directory(), {Topic::alias, alias_name(name)},
                              fmt::format("nothing is named @{}", alias_name(name)), "domains")});
}

Unreached reserve(Client& client, const Reservation& reservation) {
  const Directory& grid = client.directory();
  Decree cluster{.topic = Topic::alias,
                 .subject = alias_name(reservation.name),
                 .users = reservation.users,
                 .from = grid.now() + reservation.delay,
                 .until = grid.now() + reservation.delay + reservation.length};
  // It starts now on hosts whose clocks are behind, too.
  if (reservation.delay == 0s) cluster.from -= access::request_lifetime;
  check_not_a_site(grid, cluster.subject);
  for (const std::string& who : cluster.users) check_known(grid, who);
  Decree asked = cluster;
  asked.from = grid.now() + reservation.delay;
  for (const std::string& host : client.names_of(reservation.hosts)) {
    const Decree* rival = rival_for(grid, asked, host);
    if (rival != nullptr && reservation.count == 0) {
      throw Error{ErrorCode::busy,
                  fmt::format("{} is reserved as @{} for some of that time", host, rival->subject),
                  "see `isobar vcluster list`, or let --count choose among free hosts"};
    }
    if (rival == nullptr && (reservation.count == 0 || cluster.values.size() < reservation.count))
      cluster.values.push_back(host);
  }
  if (cluster.values.size() < reservation.count) {
    throw Error{ErrorCode::busy,
                fmt::format("only {} of those are free for that time", cluster.values.size()),
                "ask for fewer, or see `isobar vcluster list`"};
  }
  return enact(client, {cluster});
}

}  // namespace isobar::client

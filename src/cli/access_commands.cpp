// users, group, grant, revoke, vcluster and issuer.
#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "formats/grid_documents.h"

namespace isobar::cli {
namespace {

using client::Client;

std::string comma_list(const std::vector<std::string>& items) {
  return printable(fmt::format("{}", fmt::join(items, ",")));
}

std::vector<std::string> without_commas(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const std::string_view item : split(list, ',')) items.emplace_back(trim(item));
  }
  return items;
}

int list_users(const Call& call) {
  Client client = connect();
  const access::Charter& charter = client.directory().charter();
  Table users{"lllll", {"USER", "RIGHTS", "GROUPS", "KEY", ""}};
  for (const access::Person& person : access::people_in(charter)) {
    users.add({person.name, printable(person.rights), comma_list(person.groups), person.key,
               person.is_founder ? "founder" : (person.is_revoked ? styled("revoked", "31") : "")});
  }
  Table grants{"lll", {"DOMAIN", "WHO", "RIGHTS"}};
  for (const access::Decree* grant : charter.on(access::Topic::grant))
    grants.add({grant->subject, grant->item, printable(grant->value())});
  print(call.output == Output::json
            ? formats::people_to_json(charter)
            : users.text() +
                  (charter.on(access::Topic::grant).empty() ? "" : "\n" + grants.text()));
  return 0;
}

int list_clusters(const Call& call) {
  Client client = connect();
  const directory::Directory& grid = client.directory();
  const auto clusters = access::virtual_clusters(grid.charter(), grid.now());
  Table table{"lllll", {"NAME", "HOSTS", "FOR", "FROM", "UNTIL"}};
  for (const access::Decree* cluster : clusters) {
    table.add({"@" + cluster->subject, printable(fold_host_list(cluster->values)),
               comma_list(cluster->users),
               cluster->from <= grid.now() ? "now" : local_time(cluster->from),
               local_time(cluster->until)});
  }
  print(call.output == Output::json ? formats::clusters_to_json(clusters) : table.text());
  return 0;
}

int list_issuers(const Call& call) {
  Client client = connect();
  const directory::Directory& grid = client.directory();
  std::vector<std::string> names;
  for (const directory::Host& host : grid.hosts()) {
    if (grid.is_issuer(host)) names.push_back(host.record->name);
  }
  const Seconds lifetime = access::certificate_lifetime(grid.charter());
  print(call.output == Output::json
            ? formats::issuers_to_json(names, lifetime)
            : fmt::format("Issuers: {}. Hosts' certificates last {}.\n",
                          names.empty() ? "none" : fold_host_list(names), to_string(lifetime)));
  return 0;
}

void add_rights_commands(Command program) {
  struct Options {
    std::string who;
    std::string rights;
    std::string domain = "/";
    std::vector<std::string> names;
  };
  auto& options = program.keep<Options>();
  program.add("users", "List users, groups and the rights on each domain", list_users);

  const Command group = program.add("group", "Change who is in a group");
  for (const bool joins : {true, false}) {
    const Command change = group.add(
        joins ? "add" : "remove", joins ? "Put users in a group" : "Take users out of a group",
        governing([&, joins](Client& client) {
          return change_group(client, options.who, without_commas(options.names), joins);
        }));
    change.option("group", options.who, "Its name").required();
    change.option("users", options.names, "Their names").required();
  }

  const Command grant =
      program.add("grant", "Set someone's rights on a domain", governing([&](Client& client) {
                    const auto rights = options.rights == "default"
                                            ? std::nullopt
                                            : std::optional{access::Rights::parse(options.rights)};
                    return client::grant(client, options.who, rights, options.domain);
                  }));
  grant.option("who", options.who, "A user, @GROUP or everyone").required();
  grant
      .option("rights", options.rights,
              "Of read, measure, files, run; or default, to remove the line")
      .required();
  grant.option("--on", options.domain, "/SITE, /SITE/CLUSTER or hosts (default: the whole grid)");

  program
      .add("revoke", "Shut out users, hosts or keys for good", governing([&](Client& client) {
             return client::revoke(client, without_commas(options.names));
           }))
      .option("names", options.names, "Write user:NAME or host:NAME where a name is both")
      .required();
}

void add_cluster_commands(Command program) {
  auto& wanted = program.keep<client::Reservation>();
  const Command cluster = program.add("vcluster", "Reserve hosts for some users, as @NAME");
  const Command add =
      cluster.add("add", "Make or replace a virtual cluster", governing([&](Client& client) {
                    wanted.users = without_commas(wanted.users);
                    return reserve(client, wanted);
                  }));
  add.option("name", wanted.name, "Its name").required();
  add_selection(add, "hosts", wanted.hosts, "Such as n[01-08] (default: all that are alive)");
  add.option("--count", wanted.count, "Only this many of them, among those that are free")
      .between(1, 1 << 20);
  add.option("--users", wanted.users, "Users and @GROUPS").required();
  add.option("--for", wanted.length, "How long, such as 4h").required();
  add.option("--in", wanted.delay, "Start this much later");
  cluster
      .add("remove", "End a virtual cluster",
           governing([&](Client& client) { return remove_alias(client, wanted.name); }))
      .option("name", wanted.name, "Its name")
      .required();
  cluster.add("list", "List the virtual clusters", list_clusters);
}

void add_issuer_commands(Command program) {
  auto& host = program.keep<std::string>();
  auto& lifetime = program.keep<Seconds>();
  const Command issuer =
      program.add("issuer", "Choose the hosts that take tokens and renew certificates");
  issuer
      .add("add", "Make a host an issuer",
           governing([&](Client& client) { return appoint_issuer(client, host); }))
      .option("host", host, "Its name")
      .required();
  issuer
      .add("remove", "Revoke a host's issuer key",
           governing([&](Client& client) { return dismiss_issuer(client, host); }))
      .option("host", host, "Its name")
      .required();
  issuer
      .add("lifetime", "Set how long hosts' certificates last", governing([&](Client& client) {
             return enact(client, {access::decree_lifetime(lifetime)});
           }))
      .option("time", lifetime, "Such as 30d (at first: 365d)")
      .required();
  issuer.add("list", "List the issuers", list_issuers);
}

}  // namespace

void add_access_commands(Command program) {
  add_rights_commands(program);
  add_cluster_commands(program);
  add_issuer_commands(program);
}

}  // namespace isobar::cli

// audit and gossip.
#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "client/inquiries.h"
#include "formats/grid_documents.h"
#include "gossip/decreed.h"

namespace isobar::cli {
namespace {

int show_audit(const client::AuditQuery& query, Output output) {
  client::Client client = connect();
  const auto [entries, failures] = client::audit(client, query);
  Table table{"lllll", {"TIME", "HOST", "USER", "WHAT", "OUTCOME"}};
  for (const access::AuditEntry& entry : entries) {
    std::string what = entry.action;
    for (const std::string& word : entry.words) what += " " + shell_word(word);
    constexpr std::size_t widest = 80;
    table.add({local_time(entry.time), entry.host,
               entry.user + (entry.is_delegate ? " (lent)" : ""),
               printable(what.substr(0, widest)) + (what.size() > widest ? "..." : ""),
               entry.was_refused ? styled("refused: " + entry.outcome, "31") : entry.outcome});
  }
  print(output == Output::json ? formats::audit_to_json(entries) : table.text());
  return tell_failures(failures);
}

int show_gossip(Output output) {
  client::Client client = connect();
  const gossip::Settings settings = gossip::settings_in(client.directory().charter());
  const auto [hosts, failures] = client::vitals(client);
  Table table{"lrrl", {"HOST", "LIR", "SENDS", "NEIGHBOURS"}};
  for (const gossip::Vitals& host : hosts) {
    table.add({host.host, fmt::format("{:.3f}", host.information_rate),
               to_string(host.sent / std::max<Seconds>(host.uptime, 1s)),
               fold_host_list(host.neighbours)});
  }
  const gossip::GridRates rates = gossip::grid_rates(hosts);
  print(output == Output::json
            ? formats::gossip_to_json(settings, hosts)
            : fmt::format("{}\nGIR {:.3f}, GIV {:.3f}, under {} with refresh {} and expiry {}.\n",
                          table.text(), rates.mean, rates.deviation, printable(settings.policy),
                          to_string(settings.refresh), to_string(settings.expiry)));
  return tell_failures(failures);
}

}  // namespace

void add_oversight_commands(Command program) {
  auto& query = program.keep<client::AuditQuery>();
  const Command audit =
      program.add("audit", "Show who asked hosts for what",
                  [&](const Call& call) { return show_audit(query, call.output); });
  add_selection(audit, "hosts", query.hosts, "Such as n[01-08] (default: all that are alive)");
  audit.option("--user", query.user, "Only this user's").not_empty();
  audit.option("--since", query.span, "Only this far back, such as 2h");
  audit.option("--last", query.most, "Only the newest so many (default: 100)").between(1, 10'000);

  auto& settings = program.keep<gossip::Settings>();
  const Command gossip =
      program.add("gossip", "Show how well the hosts know each other: LIR, GIR and GIV",
                  [](const Call& call) { return show_gossip(call.output); });
  const Command set = gossip.add("set", "Choose how news spreads in the whole grid",
                                 governing([&](client::Client& client) {
                                   if (!settings.root.empty())
                                     directory::find_host(client.hosts(), settings.root);
                                   return enact(client, {gossip::decree_for(settings)});
                                 }));
  set.option("policy", settings.policy, "The policy").among(gossip::policy_names()).required();
  set.option("--refresh", settings.refresh, "How often records are renewed (default: 10s)");
  set.option("--expiry", settings.expiry, "How long they count (default: 150s)");
  set.option("--root", settings.root, "The top host of hierarchical");
  set.option("--super-peers", settings.super_peers,
             "How many (default: the square root of the hosts)");
}

}  // namespace isobar::cli

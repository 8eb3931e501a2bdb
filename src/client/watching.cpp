#include "client/watching.h"

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "client/link.h"
#include "wire/fields.h"
#include "wire/watch.h"

namespace isobar::client {
namespace {

/// By host. `only` is empty to ask all that may answer.
std::map<std::string, wire::WatchReply> ask_watchers(Client& client, const std::string& only,
                                                     const wire::WatchQuery& query,
                                                     formats::Silent& silent) {
  std::vector<const directory::Host*> hosts;
  if (!only.empty()) hosts.push_back(&directory::find_host(client.hosts(), only));
  for (const directory::Host& host : client.hosts()) {
    if (only.empty() && host.may_answer()) hosts.push_back(&host);
  }
  wire::WatchRequest request;
  *request.mutable_query() = query;
  std::map<std::string, wire::WatchReply> replies;
  for (const Link::Answer& answer : client.link().ask_each(hosts, wire::enclose(request))) {
    const std::string& name = answer.host->record->name;
    if (answer.failure && !only.empty()) throw Error{*answer.failure};
    if (answer.failure) {
      silent.push_back(name);
    } else {
      replies[name] = wire::parse<wire::WatchReply>(answer.reply.watch());
    }
  }
  return replies;
}

template <class Record>
void keep_newest(std::vector<Record>& records, std::size_t most) {
  std::ranges::stable_sort(records, std::greater{}, &Record::time);
  records.resize(std::min(most, records.size()));
}

access::Decree withdrawn(access::Decree decree) {
  decree.is_withdrawn = true;
  return decree;
}

}  // namespace

Records read_records(Client& client, const RecordQuery& query) {
  wire::WatchQuery message;
  message.set_measurements(query.measurements);
  message.set_findings(query.findings);
  message.set_events(query.events);
  message.set_to(query.to);
  message.set_since_s(wire::encode(query.since));
  message.set_facts(query.facts);
  Records records;
  for (const auto& [host, reply] : ask_watchers(client, query.from, message, records.silent)) {
    for (const auto& each : reply.measurements())
      records.measurements.push_back(wire::decode(each));
    for (const auto& each : reply.findings()) records.findings.push_back(wire::decode(each));
    for (const auto& each : reply.events()) records.events.push_back(wire::decode(each));
    if (reply.has_facts()) records.facts.push_back(wire::decode(reply.facts()));
  }
  keep_newest(records.measurements, query.measurements);
  keep_newest(records.findings, query.findings);
  keep_newest(records.events, query.events);
  return records;
}

formats::Activity read_activity(Client& client, formats::Silent& silent) {
  const access::Charter& charter = client.directory().charter();
  formats::Activity activity{leases::stop_version(charter) != 0, leases::schedules_in(charter)};
  wire::WatchQuery query;
  query.set_activity(true);
  for (const auto& [host, reply] : ask_watchers(client, "", query, silent)) {
    for (const wire::WatchReply::Duty& duty : reply.duties()) {
      const leases::DailyBudget budget = wire::decode(duty.account());
      activity.duties.push_back({printable(duty.account().schedule()),
                                 host,
                                 printable(duty.account().to()),
                                 budget.probed_at,
                                 budget.spent,
                                 {duty.share_bytes()},
                                 printable(duty.failure())});
    }
    for (const wire::WatchReply::Session& session : reply.sessions()) {
      activity.sessions.push_back({host,
                                   printable(session.purpose()),
                                   printable(session.user()),
                                   printable(session.coordinator()),
                                   Seconds{session.age_s()},
                                   session.is_waiting(),
                                   {},
                                   {session.sent_bytes()}});
      for (const std::string& lease : session.leases())
        activity.sessions.back().leases.push_back(printable(lease));
    }
    for (const auto& [purpose, sent] : reply.traffic().sent_bytes())
      activity.sent_today[printable(purpose)][host] = {sent};
  }
  return activity;
}

Unreached put_schedules(Client& client, ScheduleTexts schedules, bool are_all) {
  std::vector<access::Decree> decrees;
  for (auto& [name, text] : schedules) {
    if (std::string& hosts = text.options["hosts"]; !hosts.empty())
      hosts = fold_host_list(client.names_of({.lists = {hosts}}));
    leases::parse_schedule(name, text);
    decrees.push_back(leases::decree_of(name, text));
  }
  for (const leases::Schedule& old : leases::schedules_in(client.directory().charter())) {
    if (are_all && !schedules.contains(old.name))
      decrees.push_back(withdrawn(leases::decree_of(old.name, {})));
  }
  return enact(client, decrees);
}

Unreached remove_schedule(Client& client, const std::string& name) {
  if (leases::find_schedule(client.directory().charter(), name) == nullptr)
    throw Error{ErrorCode::not_found, "there is no schedule " + quoted(name), "see `isobar watch`"};
  return enact(client, {withdrawn(leases::decree_of(name, {}))});
}

Unreached stop_probes(Client& client, bool stops) {
  return enact(client, {stops ? leases::stop_decree() : withdrawn(leases::stop_decree())});
}

}  // namespace isobar::client

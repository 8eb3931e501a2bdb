// The calls that load the network.
#include "base/text.h"
#include "client/link.h"
#include "client/watching.h"
#include "wire/model.h"
#include "wire/watch.h"

namespace isobar::client {
namespace {

/// Any host may be asked for a lease, so all are targets.
wire::Warrant warrant_to_measure(Link& link) {
  std::vector<HostId> targets;
  for (const directory::Host& host : link.hosts()) targets.push_back(host.record->id);
  wire::Claim claim;
  claim.mutable_measure();
  return link.sign(claim, access::Right::measure, targets);
}

mapper::SurveyProgress progress_of(const wire::SurveyState& state) {
  return {state.experiments(), state.links(), {state.sent_bytes()}};
}

SurveyReport report_of(const wire::SurveyState& state) {
  SurveyReport report{{wire::decode(state.map()), progress_of(state)},
                      state.was_published(),
                      state.unmapped_hosts()};
  for (const auto& lost : state.lost())
    report.result.lost.push_back({printable(lost.name()), printable(lost.reason())});
  if (state.has_exhausted()) {
    report.result.exhausted = {.name = printable(state.exhausted().site()),
                               .limit = {state.exhausted().limit_bytes()}};
  }
  return report;
}

void check_ends(Client& client, std::vector<std::string> names, const std::string& to) {
  names.push_back(to);
  for (const std::string& name : names)
    directory::check_may_answer(directory::find_host(client.hosts(), name));
}

wire::WatchReply await_result(Link& link, const wire::WatchRequest& request,
                              const OnStep& on_step) {
  wire::WatchReply result;
  link.converse(nullptr, wire::enclose(request), transport::never, [&](const wire::Reply& reply) {
    result = wire::parse<wire::WatchReply>(reply.watch());
    if (!result.progress().empty() && on_step) on_step(printable(result.progress()));
    return !result.progress().empty();
  });
  return result;
}

}  // namespace

formats::ProbeReport probe(Client& client, const ProbeRequest& request, const OnStep& on_step) {
  check_ends(client, request.senders, request.to);
  wire::WatchRequest message;
  wire::PathProbe& probe = *message.mutable_probe();
  probe.set_warrant(warrant_to_measure(client.link()).SerializeAsString());
  probe.set_follow_up(warrant_to_measure(client.link()).SerializeAsString());
  probe.mutable_senders()->Add(request.senders.begin(), request.senders.end());
  probe.set_to(request.to);
  probe.set_is_light(request.is_light);
  probe.set_streams(request.streams);
  probe.set_congestion(request.congestion);
  probe.set_udp_bps(request.udp.bits_per_second);
  probe.set_length_s(request.length.count());
  probe.set_ip_version(request.ip_version);
  const wire::WatchReply reply = await_result(client.link(), message, on_step);
  wire::expect(!reply.measurements().empty());
  formats::ProbeReport report;
  for (const wire::Measurement& each : reply.measurements())
    report.paths.push_back(wire::decode(each));
  for (const std::string& change : reply.changes()) report.changes.push_back(printable(change));
  return report;
}

tuning::Finding consult_doctor(Client& client, const DoctorRequest& request,
                               const OnStep& on_step) {
  check_ends(client, {request.from}, request.to);
  wire::WatchRequest message;
  wire::Consultation& doctor = *message.mutable_doctor();
  doctor.set_warrant(warrant_to_measure(client.link()).SerializeAsString());
  doctor.set_from(request.from);
  doctor.set_to(request.to);
  doctor.set_disk(request.disk);
  doctor.set_ip_version(request.ip_version);
  const wire::WatchReply reply = await_result(client.link(), message, on_step);
  wire::expect(!reply.findings().empty());
  return wire::decode(reply.findings(0));
}

SurveyReport Client::survey(const SurveyRequest& request) {
  wire::Request message;
  wire::Survey& survey = *message.mutable_survey();
  survey.mutable_hosts()->Add(request.hosts.begin(), request.hosts.end());
  for (const mapper::Allowance& allowance : request.allowances) {
    wire::Survey::Allowance& added = *survey.add_allowances();
    added.set_site(allowance.name);
    for (const HostIndex sender : allowance.senders.list()) added.add_senders(sender);
    added.set_limit_bytes(allowance.limit.count);
  }
  survey.set_is_update(request.is_update);
  survey.set_rates_only(request.rates_only);
  *survey.mutable_warrant() = warrant_to_measure(*link_);

  SurveyReport report;
  link_->converse(nullptr, message, transport::never, [&](const wire::Reply& reply) {
    const wire::SurveyState& state = reply.survey();
    if (state.has_map()) {
      report = report_of(state);
    } else if (request.on_progress) {
      request.on_progress(progress_of(state), state.is_waiting());
    }
    return !state.has_map();
  });
  return report;
}

}  // namespace isobar::client

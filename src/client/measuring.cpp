// The calls of Client that load the network.
#include "base/text.h"
#include "client/client.h"
#include "client/link.h"
#include "wire/model.h"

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

}  // namespace

mapper::ProbeResult Client::probe(const std::string& from, const std::string& to) {
  for (const std::string& name : {from, to})
    directory::check_may_answer(directory::find_host(hosts(), name));
  wire::Request request;
  request.mutable_probe()->set_from(from);
  request.mutable_probe()->set_to(to);
  *request.mutable_probe()->mutable_warrant() = warrant_to_measure(*link_);
  *request.mutable_probe()->mutable_follow_up() = warrant_to_measure(*link_);
  mapper::ProbeResult result;
  link_->converse(nullptr, request, transport::never, [&](const wire::Reply& reply) {
    const wire::ProbeResult& probe = reply.probe();
    result = {{probe.bandwidth_bps()},
              Seconds{probe.round_trip_s()},
              probe.loss(),
              {probe.sent_bytes()},
              printable(probe.busy_host())};
    result.via = printable(probe.via());
    for (const std::string& change : probe.changes()) result.changes.push_back(printable(change));
    return false;
  });
  return result;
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

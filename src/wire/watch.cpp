#include "wire/watch.h"

#include <cmath>

#include "base/text.h"
#include "wire/fields.h"
#include "wire/messages.h"

namespace isobar::wire {
namespace {

tuning::Figures figures_in(const google::protobuf::Map<std::string, double>& field) {
  tuning::Figures figures;
  for (const auto& [name, value] : field) {
    if (std::isfinite(value)) figures[printable(name)] = value;
  }
  return figures;
}

std::vector<std::string> printable_lines(const Strings& field) {
  std::vector<std::string> lines;
  for (const std::string& line : field) lines.push_back(printable(line));
  return lines;
}

}  // namespace

Request enclose(const WatchRequest& request) {
  Request envelope;
  envelope.set_watch(request.SerializeAsString());
  return envelope;
}

Reply enclose(const WatchReply& reply) {
  Reply envelope;
  envelope.set_watch(reply.SerializeAsString());
  return envelope;
}

Measurement encode(const tuning::Measurement& measurement) {
  Measurement message;
  message.set_time_s(encode(measurement.time));
  message.set_from(measurement.from);
  message.set_to(measurement.to);
  message.set_method(measurement.method);
  message.mutable_conditions()->insert(measurement.conditions.begin(),
                                       measurement.conditions.end());
  message.mutable_figures()->insert(measurement.figures.begin(), measurement.figures.end());
  for (const Bandwidth flow : measurement.flows) message.add_flows_bps(flow.bits_per_second);
  return message;
}

tuning::Measurement decode(const Measurement& message) {
  tuning::Measurement measurement{.time = decode_time(message.time_s()),
                                  .from = printable(message.from()),
                                  .to = printable(message.to()),
                                  .method = printable(message.method()),
                                  .figures = figures_in(message.figures())};
  for (const auto& [name, value] : message.conditions())
    measurement.conditions[printable(name)] = printable(value);
  for (const double flow : message.flows_bps()) measurement.flows.push_back({flow});
  return measurement;
}

GridEvent encode(const tuning::Event& event) {
  GridEvent message;
  message.set_time_s(encode(event.time));
  message.set_host(event.host);
  message.set_to(event.to);
  message.set_quantity(event.quantity);
  if (event.before) message.set_before(*event.before);
  if (event.after) message.set_after(*event.after);
  message.set_text(event.text);
  return message;
}

tuning::Event decode(const GridEvent& message) {
  tuning::Event event{.time = decode_time(message.time_s()),
                      .host = printable(message.host()),
                      .to = printable(message.to()),
                      .quantity = printable(message.quantity()),
                      .text = printable(message.text())};
  if (message.has_before()) event.before = message.before();
  if (message.has_after()) event.after = message.after();
  return event;
}

Finding encode(const tuning::Finding& finding) {
  Finding message;
  message.set_time_s(encode(finding.time));
  message.set_from(finding.from);
  message.set_to(finding.to);
  message.set_limit(static_cast<std::uint32_t>(finding.limit));
  message.set_summary(finding.summary);
  fill(message.mutable_evidence(), finding.evidence);
  for (const tuning::Remedy& remedy : finding.remedies) {
    Finding::Remedy& added = *message.add_remedies();
    added.set_kind(remedy.kind);
    added.set_advice(remedy.advice);
    added.set_host(remedy.host);
    fill(added.mutable_commands(), remedy.commands);
    if (remedy.measured) added.set_measured_bps(remedy.measured->bits_per_second);
    if (remedy.predicted) added.set_predicted_bps(remedy.predicted->bits_per_second);
  }
  message.set_plain_bps(finding.plain.bits_per_second);
  message.set_tuned_bps(finding.tuned.bits_per_second);
  message.set_scp_bps(finding.scp.bits_per_second);
  message.mutable_figures()->insert(finding.figures.begin(), finding.figures.end());
  return message;
}

tuning::Finding decode(const Finding& message) {
  expect(message.limit() <= static_cast<std::uint32_t>(tuning::Limit::congestion));
  tuning::Finding finding{.time = decode_time(message.time_s()),
                          .from = printable(message.from()),
                          .to = printable(message.to()),
                          .limit = static_cast<tuning::Limit>(message.limit()),
                          .summary = printable(message.summary()),
                          .evidence = printable_lines(message.evidence()),
                          .plain = {message.plain_bps()},
                          .tuned = {message.tuned_bps()},
                          .scp = {message.scp_bps()},
                          .figures = figures_in(message.figures())};
  for (const Finding::Remedy& each : message.remedies()) {
    tuning::Remedy remedy{printable(each.kind()), printable(each.advice()), printable(each.host()),
                          printable_lines(each.commands())};
    if (each.has_measured_bps()) remedy.measured = {each.measured_bps()};
    if (each.has_predicted_bps()) remedy.predicted = {each.predicted_bps()};
    finding.remedies.push_back(std::move(remedy));
  }
  return finding;
}

tuning::HostFacts decode(const HostFacts& message) {
  tuning::HostFacts facts{.name = printable(message.name()),
                          .interface = printable(message.interface()),
                          .rated = {message.rated_bps()},
                          .pcie = {message.pcie_transfers(), message.pcie_lanes(),
                                   message.pcie_most_transfers(), message.pcie_most_lanes()}};
  try {
    facts.tcp = tuning::parse_sysctls(message.sysctls());
  } catch (const Error&) {
    facts.tcp.reset();  // Some containers hide them.
  }
  return facts;
}

BudgetAccount encode(const leases::DailyBudget& budget) {
  BudgetAccount message;
  message.set_probed_at_s(encode(budget.probed_at));
  message.set_loaded_at_s(encode(budget.loaded_at));
  message.set_last_load_bytes(budget.last_load.count);
  message.set_spent_bytes(budget.spent.count);
  return message;
}

leases::DailyBudget decode(const BudgetAccount& message) {
  return {decode_time(message.probed_at_s()),
          decode_time(message.loaded_at_s()),
          {message.last_load_bytes()},
          {message.spent_bytes()}};
}

}  // namespace isobar::wire

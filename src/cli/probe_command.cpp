#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "cli/watch_text.h"
#include "client/watching.h"

namespace isobar::cli {
namespace {

struct ProbeOptions {
  std::string from;
  std::string udp;
  IpChoice ip;
  client::ProbeRequest request;
};

std::string details_text(const tuning::Measurement& path) {
  const auto text = [&](const char* name) { return figure_text(path.figures, name); };
  Table table{"lrr", {"", "THERE", "BACK"}};
  table.add({"Delay, give or take " + text("clock_uncertainty_s"), text("one_way_s"),
             text("one_way_back_s")});
  table.add({"Jitter", text("jitter_s"), text("jitter_back_s")});
  table.add({"Loss", text("loss"), text("loss_back")});
  table.add({"Reordering", text("reordering"), text("reordering_back")});
  std::string details = "\n" + table.text();
  if (path.figures.contains("mtu_bytes")) {
    details += fmt::format("Connects in {} over IPv{}, with an MTU of {}.\n", text("connect_s"),
                           path.conditions.contains("ip") ? path.conditions.at("ip") : "?",
                           text("mtu_bytes"));
  }
  if (path.method == "udp") {
    details += fmt::format("Of {} of UDP, {} was lost and {} overtaken.\n", text("offered_bps"),
                           text("loaded_loss"), text("loaded_reordering"));
  }
  return details;
}

std::string probe_text(const formats::ProbeReport& report) {
  tuning::Measurement whole = report.whole();
  const auto text = [&](const char* name) { return figure_text(whole.figures, name); };
  std::string all =
      fmt::format("{} to {}: {}round trip {}, loss {}\n", whole.from, whole.to,
                  whole.method == "ping" ? "" : styled(text("bandwidth_bps"), "1") + ", ",
                  text("rtt_s"), text("loss"));
  const bool is_fan_in = report.paths.size() > 1;
  if (!is_fan_in) all += details_text(whole);
  if (whole.flows.size() > 1 && (!is_fan_in || whole.flows.size() == report.paths.size())) {
    Table table{"lr", {is_fan_in ? "SENDER" : "STREAM", "RATE"}};
    for (std::size_t i = 0; i < whole.flows.size(); ++i)
      table.add(
          {is_fan_in ? report.paths[i].from : std::to_string(i + 1), to_string(whole.flows[i])});
    all += fmt::format("\n{}Jain's fairness is {}.\n", table.text(), text("fairness"));
  }
  for (const tuning::Measurement& path : report.paths) {
    if (!path.figures.contains("believed_mtu_bytes")) continue;
    all +=
        fmt::format("Larger packets than {} vanish in a black hole: see `isobar doctor {} {}`.\n",
                    figure_text(path.figures, "mtu_bytes"), path.from, path.to);
  }
  if (whole.conditions.contains("via"))
    all += fmt::format("It is relayed through {}.\n", whole.conditions["via"]);
  if (whole.conditions.contains("busy_host"))
    all += fmt::format("The CPU of {} was the limit, not the network.\n",
                       whole.conditions["busy_host"]);
  for (const std::string& change : report.changes) all += fmt::format("Map updated: {}.\n", change);
  return all;
}

int probe(const ProbeOptions& options, Output output) {
  client::ProbeRequest request = options.request;
  if (!options.udp.empty()) request.udp = parse_rate(options.udp);
  if (request.length != 0s && (request.length < 100ms || request.length > 60s))
    throw Error{ErrorCode::bad_input, "--time is out of range", "give from 100ms to 60s"};
  if (!options.udp.empty() && request.udp < megabits(0.1))
    throw Error{ErrorCode::bad_input, "--udp is too slow to measure", "give at least 100kbit"};
  request.ip_version = options.ip.version();
  client::Client client = connect();
  request.senders = client.names_of({.lists = {options.from}});
  if (request.senders.size() > 1) std::erase(request.senders, request.to);
  const formats::ProbeReport report = [&] {
    Progress progress;
    return client::probe(client, request, [&](const std::string& step) { progress.show(step); });
  }();
  print(output == Output::json ? formats::probe_to_json(report) : probe_text(report));
  return 0;
}

}  // namespace

void add_probe_command(Command program) {
  auto& options = program.keep<ProbeOptions>();
  client::ProbeRequest& request = options.request;
  const Command path = program.add("probe", "Measure one path now, or many into one host",
                                   [&](const Call& call) { return probe(options, call.output); });
  path.option("from", options.from, "The sending host, or several that send at once")
      .required()
      .not_empty();
  path.option("to", request.to, "The receiving host").required();
  const Option streams =
      path.option("-P,--streams", request.streams, "TCP streams from each sender").between(1, 256);
  const Option congestion =
      path.option("-C,--congestion", request.congestion, "A congestion control, such as cubic")
          .not_empty();
  const Option udp = path.option("--udp", options.udp, "Send UDP at this rate, in place of TCP")
                         .not_empty()
                         .excludes(streams)
                         .excludes(congestion);
  const Option time =
      path.option("-t,--time", request.length, "Send for this long, not until the rate is steady");
  path.flag("--light", request.is_light, "Only ping, without waiting for a turn")
      .excludes(streams)
      .excludes(congestion)
      .excludes(udp)
      .excludes(time);
  options.ip.declare(path);
}

}  // namespace isobar::cli

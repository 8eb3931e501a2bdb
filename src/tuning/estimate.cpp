#include "tuning/estimate.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "tuning/remedies.h"

namespace isobar::tuning {
namespace {

constexpr double good_enough = 0.9;
constexpr unsigned most_advised_streams = 64;
constexpr double most_loss_for_bbr = 0.1;
constexpr Seconds kernel_tick = 1s / 300.0;

/// BBR resends what is lost, and slows down only for much of it.
std::map<std::string, Bandwidth> rates_by_control(const LossyPath& path, Bandwidth ceiling) {
  const Bandwidth timed_out = padhye_rate(path, path.round_trip + 200ms);
  std::map<std::string, Bandwidth> rates{
      {"padhye", timed_out},
      {"cubic", cubic_rate(path)},
      {"bbr", path.loss <= most_loss_for_bbr ? ceiling * (1 - path.loss) : timed_out}};
  for (const Response& response : responses)
    rates[std::string{response.name}] = response_rate(response, path);
  for (auto& [name, rate] : rates) rate = std::min(rate, ceiling);
  return rates;
}

Remedy enough_streams(Bandwidth each, Bandwidth ceiling, bool backs_off) {
  const auto together = [&](unsigned streams) {
    return std::min(each * streams, backs_off ? parallel_rate(ceiling, streams) : ceiling);
  };
  unsigned streams = 2;
  while (streams < most_advised_streams && together(streams) < ceiling * 0.95) ++streams;
  return {.kind = "streams",
          .advice = fmt::format("Use {} streams", streams),
          .predicted = together(streams)};
}

void add_needs(Finding& finding, const Description& path) {
  const HostNeeds host = host_needs(path.line_rate, path.round_trip, path.mtu, kernel_tick);
  const RenoNeeds needs = reno_needs(path.line_rate, path.round_trip, path.mtu);
  finding.figures.insert({{"bdp_bytes", host.buffer.bits() / 8},
                          {"txqueuelen", std::ceil(host.transmit_queue_packets)},
                          {"netdev_max_backlog", std::ceil(host.backlog_packets)},
                          {"reno_window_segments", needs.window_segments},
                          {"reno_most_loss", needs.most_loss},
                          {"reno_round_trips_between_losses", needs.round_trips_between_losses}});
  finding.evidence.push_back(fmt::format(
      "Filling it takes {} on the way, which is {:.0f} packets; Reno bears a loss of {:.2g}.",
      isobar::to_string(host.buffer), std::ceil(needs.window_segments), needs.most_loss));
  if (path.receiver && path.receiver->backlog > 0 &&
      path.receiver->backlog < host.backlog_packets) {
    finding.evidence.push_back(fmt::format(
        "If the receiver drops packets, raise net.core.netdev_max_backlog from {} to {:.0f}.",
        path.receiver->backlog, std::ceil(host.backlog_packets)));
  }
}

}  // namespace

Finding estimate(const Description& path) {
  using isobar::to_string;
  const HostFacts sender{"the sender", path.sender};
  const HostFacts receiver{"the receiver", path.receiver};
  const Bandwidth ceiling = goodput_ceiling(path.line_rate, path.mtu);
  const auto rates =
      rates_by_control({path.round_trip, path.loss, segment_size(path.mtu)}, ceiling);
  std::string control = path.sender ? path.sender->congestion : "";
  if (!rates.contains(control)) control = "cubic";
  const Bandwidth by_loss = rates.at(control == "reno" ? "padhye" : control);
  const std::optional<Bytes> window = window_between(sender, receiver);
  const Bandwidth by_window = window ? std::min(ceiling, *window / path.round_trip) : ceiling;

  Finding finding{.summary = "one stream should fill the link",
                  .plain = std::min(by_loss, by_window),
                  .figures = {{"ceiling_bps", ceiling.bits_per_second},
                              {"rtt_s", path.round_trip.count()},
                              {"loss", path.loss}}};
  finding.tuned = finding.plain;
  finding.scp = scp_rate(finding.plain, path.round_trip);
  finding.evidence.push_back(
      fmt::format("Headers leave {} of {}.", to_string(ceiling), to_string(path.line_rate)));
  add_needs(finding, path);
  if (window) {
    finding.figures["window_bytes"] = window->bits() / 8;
    finding.evidence.push_back(
        fmt::format("The buffers allow a window of {}, which is good for {}.", to_string(*window),
                    to_string(by_window)));
  }
  std::vector<std::string> by_name;
  for (const auto& [name, rate] : rates) {
    finding.figures[name + "_bps"] = rate.bits_per_second;
    by_name.push_back(
        fmt::format("{} {}", name == "padhye" ? "reno with timeouts" : name, to_string(rate)));
  }
  if (path.loss > 0) {
    finding.evidence.push_back(fmt::format("The sender is taken to use {}. The loss leaves: {}.",
                                           control, fmt::join(by_name, ", ")));
  }
  if (finding.plain >= ceiling * good_enough) return finding;

  finding.limit = by_window < by_loss ? Limit::window : Limit::loss;
  finding.summary = by_window < by_loss
                        ? "TCP's window is smaller than the bandwidth-delay product"
                        : fmt::format("the path loses {} of its packets", percent(path.loss));
  finding.remedies = {enough_streams(finding.plain, ceiling, finding.limit == Limit::loss)};
  finding.tuned = finding.remedies.front().predicted.value_or(finding.plain);
  Bandwidth after = by_loss;
  if (by_loss < ceiling * good_enough) {
    const bool has_bbr = !path.sender || path.sender->system == System::linux_kernel;
    if (has_bbr && rates.at("bbr") > by_loss) {
      after = rates.at("bbr");
      finding.remedies.push_back(switch_to_bbr(sender));
      finding.remedies.back().predicted = std::min(after, by_window);
    }
    finding.remedies.push_back(find_the_loss());
    finding.remedies.back().predicted = by_window;
  }
  if (by_window < ceiling * good_enough) {
    for (Remedy& remedy : wider_buffers(sender, receiver, ceiling, path.round_trip)) {
      if (after > by_loss) remedy.advice += ", along with BBR";
      remedy.predicted = after;
      finding.remedies.push_back(std::move(remedy));
    }
  }
  return finding;
}

}  // namespace isobar::tuning

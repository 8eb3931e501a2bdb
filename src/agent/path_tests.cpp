#include "agent/path_tests.h"

#include <algorithm>

#include <fmt/format.h>

#include "agent/examiner.h"
#include "base/text.h"

namespace isobar::agent {
namespace {

using tuning::End;
using tuning::IpVersion;

constexpr Seconds mtu_patience = 15s;

/// Adds a tuning to every experiment, and keeps the last reports.
class TunedTestbed final : public mapper::Testbed {
 public:
  TunedTestbed(GridTestbed& testbed, std::string examine)
      : testbed_{testbed}, examine_{std::move(examine)} {}

  std::vector<mapper::Observation> run(std::span<const mapper::Experiment> experiments) override {
    return testbed_.run_with(experiments, examine_, reports);
  }
  std::vector<std::optional<Seconds>> round_trips(std::span<const network::Path> paths) override {
    return testbed_.round_trips(paths);
  }
  std::vector<std::vector<std::string>> routers(std::span<const network::Path> paths) override {
    return testbed_.routers(paths);
  }

  Party::Reports reports;

 private:
  GridTestbed& testbed_;
  std::string examine_;
};

std::vector<tuning::EchoedPing> echoes_in(const wire::Examined::Echoes& message) {
  const int count = message.numbers_size();
  wire::expect(message.seen_size() == count && message.there_s_size() == count &&
               message.back_s_size() == count);
  std::vector<tuning::EchoedPing> echoes;
  for (int i = 0; i < count; ++i) {
    wire::expect(std::isfinite(message.there_s(i) + message.back_s(i)));
    echoes.push_back({message.numbers(i), message.seen(i), Seconds{message.there_s(i)},
                      Seconds{message.back_s(i)}});
  }
  return echoes;
}

std::optional<Seconds> offset_bound(const wire::Examined::Watched& a,
                                    const wire::Examined::Watched& b) {
  if (!a.boot().empty() && a.boot() == b.boot()) return Seconds{};
  if (!a.has_clock_error_s() || !b.has_clock_error_s()) return std::nullopt;
  return Seconds{a.clock_error_s() + b.clock_error_s()};
}

tuning::TcpRun run_of(const mapper::FlowResult& flow, const wire::Examined::Tcp& details) {
  tuning::TcpRun run{.rate = flow.rate,
                     .sent = flow.sent,
                     .congestion = printable(details.congestion()),
                     .round_trip = Seconds{details.round_trip_s()},
                     .held_by_receiver = details.held_by_receiver(),
                     .held_by_sender = details.held_by_sender(),
                     .segments = details.segments(),
                     .lost_segments = details.lost_segments()};
  for (const double share : details.stream_shares()) run.flows.push_back(flow.rate * share);
  return run;
}

}  // namespace

PathTests::PathTests(transport::Loop& loop, Party& party, HostIndex senders,
                     std::uint32_t ip_version)
    : party_{party},
      senders_{senders},
      ip_version_{ip_version},
      testbed_{loop, party, senders + 1, true} {
  testbed_.use_ip_version(ip_version);
}

Error PathTests::explain(const mapper::HostLost& lost) const {
  return party_.members()[lost.host].loss.value_or(Error{
      ErrorCode::unreachable, lost.reason,
      ip_version_ == 0
          ? "check that no firewall between them blocks the agent's port"
          : fmt::format("check that `isobar hosts --json` lists an IPv{} address that leads there",
                        ip_version_)});
}

std::map<HostIndex, wire::Examined> PathTests::ask_each(const Examinations& orders,
                                                        Seconds patience) {
  Party::Orders enclosed;
  bool loads = false;
  for (const auto& [host, order] : orders) {
    enclosed[host].set_examine(order.SerializeAsString());
    loads = loads || is_heavy(order);
  }
  std::map<HostIndex, wire::Examined> results;
  for (const auto& [host, report] : testbed_.ask(enclosed, patience, loads))
    results[host] = wire::parse<wire::Examined>(report.examined());
  return results;
}

wire::Examined PathTests::ask(HostIndex host, const wire::Examine& order, Seconds patience) {
  return ask_each({{host, order}}, patience)[host];
}

Seconds PathTests::round_trip(HostIndex sender) {
  const network::Path path{sender, receiver()};
  if (const std::optional<Seconds> time = testbed_.round_trips({&path, 1}).front()) return *time;
  throw mapper::HostLost{
      receiver(), fmt::format("probes from {} do not reach {}", name(sender), name(receiver()))};
}

tuning::Quiet PathTests::listen(HostIndex sender, unsigned pings, Seconds gap) {
  const Seconds first_round_trip = round_trip(sender);
  Examinations orders;
  for (const HostIndex end : {sender, receiver()}) orders[end].set_watch_s(pings * gap.count());
  wire::Examine::Pings& order = *orders[sender].mutable_pings();
  order.set_peer(receiver());
  order.set_count(pings);
  order.set_gap_s(gap.count());
  auto results = ask_each(orders, pings * gap + 40 * first_round_trip + mtu_patience);

  const wire::Examined::Echoes& echoes = results[sender].echoes();
  const wire::Examined::Watched& here = results[sender].watched();
  const wire::Examined::Watched& there = results[receiver()].watched();
  // The largest frame that a ping makes, and room for gossip.
  const Bandwidth own = Bytes{120} / gap + megabits(0.1);
  const auto others = [&](double rate) { return std::max(Bandwidth{}, Bandwidth{rate} - own); };
  tuning::Quiet quiet{
      .pings = tuning::summarise(pings, echoes_in(echoes), offset_bound(here, there)),
      .pings_used_udp = !echoes.has_resent_share(),
      .ip_version = echoes.is_ipv6() ? IpVersion::v6 : IpVersion::v4,
      .via = testbed_.via({sender, receiver()}),
      .mtu = {echoes.mtu_bytes()},
      .believed_mtu = {echoes.believed_mtu_bytes()},
      .sender_traffic = others(here.sending_bps()),
      .receiver_traffic = others(there.receiving_bps()),
      .sent = {results[sender].sent_bytes()}};
  if (echoes.numbers().empty()) quiet.pings.round_trip = first_round_trip;
  if (echoes.has_resent_share()) quiet.pings.there.loss = echoes.resent_share();
  if (echoes.has_connect_s()) quiet.connect_time = Seconds{echoes.connect_s()};
  return quiet;
}

PathTests::Sent PathTests::send_tcp(
    const tuning::Tuning& tuning,
    const std::function<mapper::Observation(mapper::Testbed&)>& method) {
  wire::Examine tuned;
  tuned.mutable_tuning()->set_congestion(tuning.congestion);
  tuned.mutable_tuning()->set_buffer_bytes(tuning.buffer.count);
  tuned.mutable_tuning()->set_segment_bytes(static_cast<std::uint32_t>(tuning.segment.count));
  Examinations at_ends;
  for (HostIndex host = 0; host <= senders_; ++host)
    at_ends[host].set_receive_buffer_bytes(tuning.buffer.count);
  auto before = ask_each(at_ends, 5s);
  const Instant start = os::now();
  TunedTestbed testbed{testbed_, tuned.SerializeAsString()};
  const mapper::Observation observed = method(testbed);
  auto after = ask_each(at_ends, 5s);
  const auto cores = [&, length = os::now() - start](HostIndex host) {
    return (after[host].processor_s() - before[host].processor_s()) / length.count();
  };

  Sent sent;
  for (HostIndex host = 0; host < senders_; ++host) {
    const mapper::FlowResult& flow = observed.flows[host];
    tuning::TcpRun run =
        run_of(flow, wire::parse<wire::Examined>(testbed.reports[host].examined()).tcp());
    run.cores = {cores(host), cores(receiver())};
    if (observed.busy_host == host) run.busy = End::sender;
    if (observed.busy_host == receiver()) run.busy = End::receiver;
    sent.runs.push_back(std::move(run));
    sent.was_cut_short = sent.was_cut_short || flow.was_cut_short;
  }
  return sent;
}

std::vector<tuning::UdpRun> PathTests::send_udp(std::span<const tuning::Quiet> quiet,
                                                Bandwidth rate, Seconds length) {
  Examinations orders;
  for (HostIndex host = 0; host < senders_; ++host) {
    if (!quiet[host].pings_used_udp) {
      throw Error{ErrorCode::unreachable,
                  fmt::format("UDP does not get from {} to {}", name(host), name(receiver())),
                  "open the agent's port for UDP, or probe with TCP"};
    }
    constexpr std::uint64_t udp_less_tcp = 12;
    const Bytes packet = std::clamp(quiet[host].mtu, Bytes{576}, Bytes{9000});
    wire::Examine::Datagrams& order = *orders[host].mutable_datagrams();
    order.set_peer(receiver());
    order.set_sender(host);
    order.set_rate_bps(rate.bits_per_second);
    order.set_length_s(length.count());
    order.set_size_bytes(static_cast<std::uint32_t>(
        packet.count - tuning::header_size(quiet[host].ip_version).count + udp_less_tcp));
  }
  auto offers = ask_each(orders, length + 2s);
  wire::Examine take;
  take.set_takes_tallies(true);
  wire::Examined counted = ask(receiver(), take);
  std::vector<tuning::UdpRun> runs;
  for (HostIndex host = 0; host < senders_; ++host) {
    const wire::Examined::Tally& tally = (*counted.mutable_tallies())[host];
    const Bytes sent{offers[host].sent_bytes()};
    runs.push_back(
        {.offered = sent / length,
         .rate = {8.0 * orders[host].datagrams().size_bytes() * tally.per_s()},
         .loss = std::max(0.0, 1 - tally.arrived() / std::max<double>(1, offers[host].datagrams())),
         .reordering = tally.overtaken() / std::max<double>(1, tally.arrived()),
         .sent = sent});
  }
  return runs;
}

Task<> run_tests(Core& core, Party& party, HostIndex senders, std::uint32_t ip_version,
                 std::function<void(PathTests&)> work) {
  return core.loop.offload(
      [&core, &party, senders, ip_version, work = std::move(work)](const std::stop_token&) {
        PathTests tests{core.loop, party, senders, ip_version};
        try {
          work(tests);
        } catch (const mapper::HostLost& lost) {
          throw tests.explain(lost);
        }
      });
}

}  // namespace isobar::agent

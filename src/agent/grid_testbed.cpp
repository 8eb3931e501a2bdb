#include "agent/grid_testbed.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/statistics.h"
#include "probes/pinger.h"
#include "probes/sender.h"

namespace isobar::agent {
namespace {

using mapper::Experiment;
using mapper::Observation;
using network::Path;

constexpr Seconds answer_patience = 3s;
constexpr Seconds meeting_patience = 20s;
constexpr Seconds clock_lasts = 20s;
constexpr Seconds longest_drain = 500ms;

std::optional<Seconds> time_at(const google::protobuf::RepeatedField<double>& seconds, int index) {
  if (index >= seconds.size() || !std::isfinite(seconds[index])) return std::nullopt;
  return Seconds{seconds[index]};
}

probes::Curve curve_of(const wire::Report& report, const wire::Report::Flow& flow) {
  probes::Curve curve;
  for (int i = 0; i < std::min(report.times_s_size(), flow.delivered_bytes_size()); ++i) {
    curve.times.emplace_back(report.times_s(i));
    curve.delivered.push_back({flow.delivered_bytes(i)});
  }
  return curve;
}

/// One exchange of pings hears both directions, so the end with more to hear does the pinging.
std::vector<Path> pings_for(const std::vector<Path>& listeners) {
  std::map<HostIndex, int> involved;
  for (const Path path : listeners) {
    ++involved[path.from];
    ++involved[path.to];
  }
  std::vector<Path> pings;
  pings.reserve(listeners.size());
  for (const Path path : listeners) {
    const bool from_pings =
        std::pair{involved[path.from], path.from} > std::pair{involved[path.to], path.to};
    pings.push_back(from_pings ? path : path.reversed());
  }
  return pings;
}

}  // namespace

/// Where in the hosts' reports to find the parts of one experiment.
struct GridTestbed::Plan {
  std::vector<int> flow_places;
  std::vector<Path> pings;  // One per listener.
  std::map<Path, int> ping_places;
};

GridTestbed::GridTestbed(transport::Loop& loop, Party& party, std::size_t host_count,
                         bool plain_tcp)
    : loop_{loop}, party_{party}, plain_tcp_{plain_tcp}, clocks_(host_count) {}

Party::Reports GridTestbed::exchange(const Party::Orders& orders, Seconds patience) {
  Party::Reports reports;
  if (!orders.empty())
    loop_.call_from_worker([&] { return party_.exchange(orders, patience, reports); });
  return reports;
}

void GridTestbed::cover(Seconds length) {
  loop_.call_from_worker([&] { return party_.cover(length); });
}

Party::Reports GridTestbed::ask(const Party::Orders& orders, Seconds patience, bool is_heavy) {
  if (is_heavy) cover(patience);
  Party::Reports reports = exchange(orders, patience + answer_patience);
  throw_if_lost();
  return reports;
}

void GridTestbed::throw_if_lost() {
  for (HostIndex host = 0; host < clocks_.size(); ++host) {
    const std::optional<Error>& loss = party_.members()[host].loss;
    if (loss && reported_lost_.insert(host).second) throw mapper::HostLost{host, loss->cause()};
  }
}

void GridTestbed::read_clocks(const std::set<HostIndex>& hosts, bool even_if_fresh) {
  Party::Orders orders;
  for (const HostIndex host : hosts) {
    if (!even_if_fresh && os::now() - clocks_[host].read_at < clock_lasts) continue;
    orders[host];
    clocks_[host] = {.read_at = os::now()};
  }
  for (int attempt = 0; attempt < 2; ++attempt) {
    for (const auto& [host, report] : exchange(orders, answer_patience)) {
      const Party::Member& member = party_.members()[host];
      const Seconds round_trip = member.answered_at - member.asked_at;
      if (round_trip > clocks_[host].round_trip) continue;
      clocks_[host].round_trip = round_trip;
      clocks_[host].offset =
          Instant{Seconds{report.clock_s()}} - (member.asked_at + round_trip / 2);
    }
  }
  throw_if_lost();
}

void GridTestbed::meet(std::span<const Path> paths) {
  throw_if_lost();
  Party::Orders orders;
  for (const Path path : paths) {
    if (!met_.try_emplace(path).second) continue;
    wire::Order::Peer& peer = *orders[path.from].add_meet();
    peer.set_number(path.to);
    peer.set_ip_version(ip_version_);
    peer.set_id(party_.members()[path.to].host.record->id.bytes());
  }
  std::set<HostIndex> silent;
  for (const auto& [host, report] : exchange(orders, meeting_patience)) {
    for (int i = 0; i < orders[host].meet_size(); ++i) {
      const HostIndex peer = orders[host].meet(i).number();
      met_[{host, peer}] = time_at(report.round_trips_s(), i);
      if (i < report.ways_size()) ways_[{host, peer}] = report.ways(i);
      if (!met_[{host, peer}]) silent.insert(peer);
    }
  }
  read_clocks(silent, true);
}

void GridTestbed::prepare(std::span<const Experiment> experiments) {
  Party::Orders orders;
  for (const Experiment& experiment : experiments) {
    for (const mapper::Flow& flow : experiment.flows) {
      if (!met_[flow.path] || ways_[flow.path].is_direct()) continue;
      for (unsigned stream = 0; stream < std::max(1U, experiment.streams); ++stream)
        orders[flow.path.from].add_prepare(flow.path.to);
    }
  }
  exchange(orders, meeting_patience);
  throw_if_lost();
}

network::PathSet GridTestbed::relayed_paths(const HostSet& hosts) {
  HostSet unsorted;
  for (const HostIndex host : hosts.list()) {
    if (!party_.members()[host].host.record->gateways.empty()) unsorted.insert(host);
  }
  const HostSet hidden = unsorted;
  network::PathSet relayed;
  while (!unsorted.empty()) {
    const HostIndex first = unsorted.front();
    std::vector<Path> paths;
    for (const HostIndex other : (hosts - HostSet{first}).list()) paths.push_back({first, other});
    meet(paths);
    HostSet neighbours{first};
    HostSet beyond;
    for (const Path path : paths) {
      if (!via(path).empty()) beyond.insert(path.to);
      if (ways_[path].is_direct() && unsorted.contains(path.to)) neighbours.insert(path.to);
    }
    unsorted = unsorted - neighbours;
    if (beyond.empty()) continue;
    relayed.blocks.push_back({neighbours, beyond});
    if (!hidden.includes(beyond)) relayed.blocks.push_back({beyond - hidden, neighbours});
  }
  for (const auto& [path, way] : ways_) {
    if (!way.via().empty() && !relayed.contains(path))
      relayed.blocks.push_back({{path.from}, {path.to}});
  }
  return relayed;
}

std::vector<std::optional<Seconds>> GridTestbed::round_trips(std::span<const Path> paths) {
  meet(paths);
  std::vector<std::optional<Seconds>> times;
  for (const Path path : paths) times.push_back(met_[path]);
  return times;
}

GridTestbed::Plan GridTestbed::plan(const Experiment& experiment, Party::Orders& orders) {
  const bool has_one_sender = std::ranges::all_of(experiment.flows, [&](const mapper::Flow& flow) {
    return flow.path.from == experiment.flows.front().path.from;
  });
  const auto trial_at = [&](HostIndex host) -> wire::Order::Trial& {
    wire::Order::Trial& trial = *orders[host].mutable_trial();
    trial.set_shortest_s(experiment.shortest.count());
    trial.set_longest_s((has_one_sender ? experiment.longest : experiment.shortest).count());
    trial.set_window_s(experiment.window.count());
    trial.set_streams(experiment.streams);
    trial.set_plain_tcp(plain_tcp_);
    return trial;
  };
  Plan plan{.pings = pings_for(experiment.listeners)};
  for (const mapper::Flow& flow : experiment.flows) {
    if (!met_[flow.path]) {
      throw mapper::HostLost{
          flow.path.to, fmt::format("probes from {} do not reach {}", party_.name(flow.path.from),
                                    party_.name(flow.path.to))};
    }
    wire::Order::Trial& trial = trial_at(flow.path.from);
    plan.flow_places.push_back(trial.flows_size());
    wire::Order::Flow& added = *trial.add_flows();
    added.set_peer(flow.path.to);
    added.set_pace_bps(flow.pace.bits_per_second);
    added.set_allowance_bytes(flow.allowance.count);
  }
  for (const Path ping : plan.pings) {
    if (!met_[ping] || plan.ping_places.contains(ping)) continue;
    wire::Order::Trial& trial = trial_at(ping.from);
    plan.ping_places[ping] = trial.listen_to_size();
    trial.add_listen_to(ping.to);
  }
  return plan;
}

Observation GridTestbed::observe(const Experiment& experiment, const Plan& plan,
                                 Party::Reports& reports) {
  Observation observation{.duration = Seconds::max()};
  std::vector<probes::Curve> curves;
  std::set<HostIndex> doubtful;
  std::optional<Path> failed;
  for (std::size_t i = 0; i < experiment.flows.size(); ++i) {
    const Path path = experiment.flows[i].path;
    const wire::Report& report = reports[path.from];
    if (plan.flow_places[i] >= report.flows_size() || report.times_s().empty())
      throw wire::unreadable_message();
    const wire::Report::Flow& flow = report.flows(plan.flow_places[i]);
    curves.push_back(curve_of(report, flow));
    observation.flows.push_back(
        {.sent = {flow.sent_bytes()}, .was_cut_short = flow.was_cut_short()});
    observation.duration =
        std::min<Seconds>(observation.duration, Seconds{*report.times_s().rbegin()});
    observation.wants_streams = observation.wants_streams || report.wants_streams();
    if (flow.receiver_was_busy()) observation.busy_host = path.to;
    if (report.sender_was_busy()) observation.busy_host = path.from;
    if (flow.has_failed()) failed = path;
    drained_at_ =
        std::max(drained_at_, os::now() + std::min(Seconds{report.queue_s()}, longest_drain));
  }
  const probes::Goodput goodput =
      probes::estimate_goodput(curves, observation.duration, experiment.window);
  observation.is_steady = goodput.is_steady;
  for (std::size_t i = 0; i < curves.size(); ++i) {
    observation.flows[i].rate = goodput.rates[i];
    if (failed || goodput.rates[i] == Bandwidth{}) doubtful.insert(experiment.flows[i].path.to);
  }
  // The kernel's counters are coarse, and other programs move them too.
  if (sum(goodput.rates) < probes::cheap_rate) observation.busy_host.reset();
  read_clocks(doubtful, true);
  if (failed) {
    throw mapper::HostLost{failed->to,
                           fmt::format("a flow from {} to {} broke off", party_.name(failed->from),
                                       party_.name(failed->to))};
  }

  for (std::size_t i = 0; i < plan.pings.size(); ++i) {
    const Path ping = plan.pings[i];
    const auto place = plan.ping_places.find(ping);
    const wire::Report& report = reports[ping.from];
    const auto& rises =
        ping == experiment.listeners[i] ? report.rises_there_s() : report.rises_back_s();
    observation.rises.push_back(place == plan.ping_places.end() ? std::nullopt
                                                                : time_at(rises, place->second));
  }
  observation.listener_load = probes::listening_load(experiment.shortest);
  return observation;
}

std::vector<Observation> GridTestbed::run(std::span<const Experiment> experiments) {
  Party::Reports reports;
  return run_with(experiments, "", reports);
}

std::vector<Observation> GridTestbed::run_with(std::span<const Experiment> experiments,
                                               const std::string& examine,
                                               Party::Reports& reports) {
  std::vector<Path> needed;
  for (const Experiment& experiment : experiments) {
    for (const mapper::Flow& flow : experiment.flows) needed.push_back(flow.path);
    std::ranges::copy(pings_for(experiment.listeners), std::back_inserter(needed));
  }
  meet(needed);
  prepare(experiments);

  Party::Orders orders;
  std::vector<Plan> plans;
  Seconds longest{};
  Seconds handshake{};
  for (const Experiment& experiment : experiments) {
    plans.push_back(plan(experiment, orders));
    longest = std::max(longest, experiment.longest);
    for (const mapper::Flow& flow : experiment.flows)
      handshake = std::max(handshake, met_[flow.path].value_or(0s));
  }
  std::set<HostIndex> hosts;
  for (const auto& [host, order] : orders) hosts.insert(host);
  read_clocks(hosts, false);
  Seconds farthest{};
  for (const HostIndex host : hosts) farthest = std::max(farthest, clocks_[host].round_trip);
  cover(longest + longest_drain + 4 * (farthest + handshake));

  // Everyone starts at one instant: once the orders have arrived, and the last queue has drained.
  const Seconds notice =
      0.6 * farthest + 1.1 * handshake + 4ms + 100us * static_cast<double>(hosts.size());
  const Instant start = std::max<Instant>(os::now() + notice, drained_at_ + 2ms);
  for (auto& [host, order] : orders) {
    order.mutable_trial()->set_start_s((start + clocks_[host].offset).time_since_epoch().count());
    order.set_examine(examine);
  }
  reports =
      exchange(orders, start - os::now() + longest + 4 * (farthest + handshake) + answer_patience);
  throw_if_lost();
  std::vector<Observation> observations;
  for (std::size_t i = 0; i < experiments.size(); ++i)
    observations.push_back(observe(experiments[i], plans[i], reports));
  return observations;
}

std::vector<std::vector<std::string>> GridTestbed::routers(std::span<const Path> paths) {
  meet(paths);
  Party::Orders orders;
  std::vector<int> places;
  for (const Path path : paths) {
    const bool is_traceable = met_[path] && ways_[path].is_direct();
    places.push_back(is_traceable ? orders[path.from].trace_size() : -1);
    if (is_traceable) orders[path.from].add_trace(path.to);
  }
  Party::Reports reports = exchange(orders, meeting_patience);
  std::vector<std::vector<std::string>> routes(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto& found = reports[paths[i].from].routes();
    if (places[i] >= 0 && places[i] < found.size()) {
      routes[i] = {found[places[i]].routers().begin(), found[places[i]].routers().end()};
    }
  }
  return routes;
}

}  // namespace isobar::agent

#include "agent/participant.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "agent/gate.h"
#include "base/text.h"
#include "leases/claims.h"
#include "probes/pinger.h"
#include "probes/routers.h"
#include "probes/sender.h"

namespace isobar::agent {
namespace {

using Blocking = std::function<void(std::stop_token)>;

constexpr Seconds longest_trial = 60s;
constexpr unsigned most_streams = 64;
constexpr int most_lines = 4096;
constexpr std::size_t longest_series_name = 128;

double or_nan(std::optional<Seconds> time) {
  return time ? time->count() : std::numeric_limits<double>::quiet_NaN();
}

Seconds bounded(double seconds) {
  return seconds > 0 ? std::min(Seconds{seconds}, longest_trial) : Seconds{};
}

void describe(const probes::SendResult& sent, wire::Report& report) {
  for (std::size_t i = 0; i < sent.flows.size(); ++i) {
    wire::Report::Flow& flow = *report.add_flows();
    for (const Bytes delivered : sent.curves[i].delivered)
      flow.add_delivered_bytes(delivered.count);
    flow.set_sent_bytes(sent.flows[i].sent.count);
    flow.set_was_cut_short(sent.flows[i].was_cut_short);
    flow.set_has_failed(sent.flows[i].has_failed);
    flow.set_receiver_was_busy(sent.flows[i].receiver_was_busy);
  }
  if (sent.curves.empty()) return;
  for (const Seconds time : sent.curves.front().times)
    report.add_times_s(static_cast<float>(time.count()));
  report.set_sender_was_busy(sent.sender_was_busy);
  report.set_wants_streams(sent.wants_streams);
  report.set_queue_s(sent.queue.count());
}

}  // namespace

class Participant::Session {
 public:
  Session(Participant& owner, std::string secret)
      : owner_{owner},
        core_{owner.core_},
        secret_{std::move(secret)},
        holder_{++owner.last_holder_} {}
  Session(const Session&) = delete;
  ~Session() { owner_.leases_.release(holder_); }

  /// False if another session holds one of them.
  bool renew(Seconds extra = {}) {
    return !owner_.leases_.acquire(held_, holder_, os::now() + lease_term + extra, os::now());
  }

  Task<wire::Report> obey(const wire::Order& order) {
    wire::Report report;
    if (order.has_hold()) report.set_is_busy(!hold(order.hold()));
    const bool probes =
        order.has_trial() ||
        order.meet_size() + order.prepare_size() + order.trace_size() + order.count_loss_size() > 0;
    if (probes && (!admission_ || !renew(longest_trial))) {
      throw Error{ErrorCode::busy, "its lease ran out", "run the command again"};
    }
    if (!order.meet().empty()) co_await meet(order, report);
    if (!order.prepare().empty()) co_await prepare(order);
    if (order.has_trial()) co_await run_trial(order.trial(), report);
    if (order.trace_size() + order.count_loss_size() > 0) co_await inspect(order, report);
    for (const wire::Order::Sample& sample : order.record()) record(sample);
    renew();
    report.set_clock_s(os::now().time_since_epoch().count());
    co_return report;
  }

 private:
  bool hold(const wire::Order::Hold& wanted) {
    owner_.leases_.release(holder_);
    admission_.reset();
    held_ = {wanted.leases().begin(), wanted.leases().end()};
    if (!renew()) {
      held_.clear();
      return false;
    }
    if (std::ranges::count(held_, leases::host_lease(core_.self().name)) > 0) {
      admission_ = owner_.responder_.admit({secret_, core_.self().id});
    }
    return true;
  }

  struct Met {
    HostId id;
    bool is_direct = true;
    std::string via;
    std::vector<os::Fd> lines;  // For the next trial.
  };

  // Addresses come from our own directory, so a coordinator cannot aim us at anything but agents.
  Task<> add_line(Met& met) try {
    wire::Line line =
        co_await owner_.switchboard_.line_to(core_.host(met.id).record, transport::Use::bulk);
    met.is_direct = line.is_direct;
    met.via = line.via;
    met.lines.push_back(std::move(line.socket));
  } catch (const Error&) {
    co_return;  // It shows as a peer that does not answer, or a flow that fails.
  }

  Task<> prepare(const wire::Order& order) {
    wire::expect(order.prepare_size() <= most_lines);
    std::vector<Task<>> lines;
    for (const probes::PeerNumber peer : order.prepare()) lines.push_back(add_line(met_[peer]));
    return core_.loop.all(std::move(lines));
  }

  Task<> meet(const wire::Order& order, wire::Report& report) {
    std::vector<Task<>> lines;
    for (const wire::Order::Peer& peer : order.meet())
      lines.push_back(add_line(met_[peer.number()] = {HostId::from_bytes(peer.id())}));
    co_await core_.loop.all(std::move(lines));
    std::vector<probes::Target> targets;
    for (const wire::Order::Peer& peer : order.meet()) {
      Met& met = met_[peer.number()];
      targets.push_back({peer.number(), {secret_, met.id}, {}, met.is_direct});
      for (os::Fd& line : std::exchange(met.lines, {})) targets.back().line = std::move(line);
      wire::Way& way = *report.add_ways();
      way.set_is_direct(met.is_direct);
      way.set_via(met.via);
    }
    const Blocking work = [&](const std::stop_token& stop) {
      for (const auto time : pinger_.meet(targets, stop)) report.add_round_trips_s(or_nan(time));
    };
    co_await core_.loop.offload(work);
  }

  probes::SendPlan plan_for(const wire::Order::Trial& trial) {
    const Instant now = os::now();
    probes::SendPlan plan{.start = now + bounded(trial.start_s() - now.time_since_epoch().count()),
                          .shortest = bounded(trial.shortest_s()),
                          .longest = bounded(trial.longest_s()),
                          .window = bounded(trial.window_s()),
                          .streams = std::clamp(trial.streams(), 1U, most_streams),
                          .plain_tcp = trial.plain_tcp()};
    for (const wire::Order::Flow& flow : trial.flows()) {
      const probes::Pinger::Peer& peer = pinger_.peer(flow.peer());
      const Bandwidth pace = flow.pace_bps() > 0 && flow.pace_bps() < 1e15
                                 ? Bandwidth{flow.pace_bps()}
                                 : Bandwidth::unlimited();
      plan.flows.push_back({peer.address, peer.ticket, pace, {flow.allowance_bytes()}});
      Met& met = met_[flow.peer()];
      if (!met.via.empty()) plan.flows.back().relayed_round_trip = peer.round_trip;
      if (met.is_direct) continue;
      // A stream for which no line could be made gets a dead one, and fails.
      std::vector<os::Fd>& lines = plan.flows.back().lines;
      lines.resize(plan.streams);
      for (os::Fd& line : lines) {
        line =
            met.lines.empty() ? os::make_socket(AF_INET, SOCK_STREAM) : std::move(met.lines.back());
        if (!met.lines.empty()) met.lines.pop_back();
      }
    }
    return plan;
  }

  Task<> run_trial(const wire::Order::Trial& trial, wire::Report& report) {
    probes::SendPlan plan = plan_for(trial);
    probes::SendResult sent;
    std::vector<probes::Rise> rises;
    std::vector<Task<>> parts;
    if (!plan.flows.empty()) {
      parts.push_back(core_.loop.offload(
          [&](const std::stop_token& stop) { sent = probes::send_flows(plan, stop); }));
    }
    if (!trial.listen_to().empty()) {
      parts.push_back(core_.loop.offload([&](const std::stop_token& stop) {
        rises = pinger_.listen(
            {trial.listen_to().data(), trial.listen_to().data() + trial.listen_to_size()},
            plan.start, plan.shortest, stop);
      }));
    }
    co_await core_.loop.all(std::move(parts));
    describe(sent, report);
    for (const probes::Rise& rise : rises) {
      report.add_rises_there_s(or_nan(rise.there));
      report.add_rises_back_s(or_nan(rise.back));
    }
  }

  Task<> inspect(const wire::Order& order, wire::Report& report) {
    const Blocking work = [&](const std::stop_token& stop) {
      for (const probes::PeerNumber peer : order.count_loss())
        report.add_losses(pinger_.count_loss(peer, stop));
      std::vector<os::Address> destinations;
      Seconds farthest{};
      for (const probes::PeerNumber peer : order.trace()) {
        destinations.push_back(pinger_.peer(peer).address);
        farthest = std::max(farthest, pinger_.peer(peer).round_trip);
      }
      if (destinations.empty()) return;
      for (const auto& routers : probes::find_routers(destinations, 1.5 * farthest + 20ms)) {
        report.add_routes()->mutable_routers()->Add(routers.begin(), routers.end());
      }
    };
    co_await core_.loop.offload(work);
  }

  void record(const wire::Order::Sample& sample) {
    if (sample.series().starts_with("to/"))
      core_.record(printable(sample.series().substr(0, longest_series_name)), sample.value());
  }

  Participant& owner_;
  Core& core_;
  std::string secret_;
  leases::LeaseTable::Holder holder_;
  std::vector<std::string> held_;
  std::shared_ptr<probes::Responder::Admission> admission_;
  std::map<probes::PeerNumber, Met> met_;
  probes::Pinger pinger_;
};

Task<> Participant::serve(Stream& stream, const wire::Session& request) {
  co_await authorise(core_, request.warrant(), wire::Claim::kMeasure, stream.peer().key);
  Session session{*this, request.secret()};
  wire::post(stream, wire::done());
  while (const auto order = co_await wire::receive<wire::Order>(stream, os::now() + lease_term)) {
    if (order->only_renews()) {
      session.renew();
      continue;
    }
    wire::Reply reply;
    *reply.mutable_report() = co_await session.obey(*order);
    co_await stream.send(reply.SerializeAsString());
  }
}

}  // namespace isobar::agent

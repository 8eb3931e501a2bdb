#include "agent/farm/foreman.h"

#include "wire/fields.h"

namespace isobar::agent {
namespace {

constexpr std::size_t batch_size = 8 << 20;
constexpr Seconds batch_time = 5s;  // What has waited for so long runs again if this host dies.
constexpr std::size_t most_tickets = 1 << 20;

bool is_output(const wire::TaskOutcome::Piece& piece) {
  return piece.kind() == wire::TaskOutcome::Piece::OUTPUT;
}

}  // namespace

Foreman::Foreman(FarmContext& context, Stream& stream, const SignedJob& job,
                 std::vector<HostId> members)
    : stream_{stream},
      job_{job},
      context_{context},
      reduces_{!job.job.reduce().empty() && !job.job.keeps_order()} {
  dispatcher_.employ(std::move(members), false);
}

Task<> Foreman::serve() {
  Crew crew{context_.core.loop};
  Crew sender{context_.core.loop};
  const auto stop = [this] { dispatcher_.stop(); };
  crew.spawn(take_orders(), stop);
  sender.spawn(uplink_.run(), [this] { uplink_.stop(); });
  co_await dispatcher_.run();
  uplink_.stop();
  try {
    co_await sender.join();
  } catch (const Error& error) {
    os::log(error.within("a site lost a job's holder").cause());
  }
  stream_.close();
  co_await dispatcher_.join();
  co_await crew.join();
}

Task<> Foreman::take_orders() {
  while (const auto orders = co_await wire::receive<wire::FarmOrders>(stream_)) {
    if (orders->is_last()) break;
    for (const wire::Warrant& bundle : orders->bundles()) bundles_.add(wire::unpack_bundle(bundle));
    for (const auto& assignment : orders->assignments()) {
      wire::BundlePointer bundle = bundles_.find(assignment.task());
      wire::expect(bundle && dispatcher_.tickets().size() < most_tickets);
      dispatcher_.submit(
          assignment.task(),
          {std::move(bundle), wire::texts_of(assignment.avoid()), assignment.is_suspect()}, false);
    }
    bundles_.trim();
    dispatcher_.scheduler().expect_work_until(os::now() + Seconds{orders->time_left_s()});
    owed_ = orders->recall();
    for (const std::uint64_t task : dispatcher_.withdraw(owed_)) {
      uplink_.give_back(task);
      --owed_;
    }
    if (owed_ > 0) dispatcher_.recall(owed_);
  }
  dispatcher_.stop();
}

void Foreman::on_outcome(wire::TaskOutcome outcome, Dispatcher::Ticket ticket) {
  if (!reduces_ || !wire::has_succeeded(outcome) || outcome.has_earlier_pieces() ||
      gathering_.bytes > batch_size || !ticket.bundle->at(outcome.task()).results().empty())
    return uplink_.add(std::move(outcome));
  wire::TaskOutcome& forecast = *uplink_.report().add_forecasts();
  forecast.set_task(outcome.task());
  forecast.set_run_time_s(outcome.run_time_s());
  if (gathering_.outcomes.empty()) gathering_.since = os::now();
  gathering_.bytes += outcome.ByteSizeLong();
  gathering_.outcomes.push_back(std::move(outcome));
}

void Foreman::on_returned(std::uint64_t task, Dispatcher::Ticket ticket,
                          bool was_running_on_lost_host) {
  if (!was_running_on_lost_host && owed_ == 0)
    return dispatcher_.submit(task, std::move(ticket), true);
  owed_ -= owed_ > 0 ? 1 : 0;
  uplink_.give_back(task, was_running_on_lost_host);
}

void Foreman::on_news(const wire::FarmReport& report) {
  if (report.has_reduced()) pass_on_reduced(&report.reduced());
  if (report.staged().empty() && report.refusals().empty() && report.notices().empty()) return;
  wire::FarmReport& own = uplink_.report();
  own.mutable_staged()->MergeFrom(report.staged());
  own.mutable_refusals()->MergeFrom(report.refusals());
  own.mutable_notices()->MergeFrom(report.notices());
  for (const wire::FarmReport::Refusal& refusal : report.refusals()) {
    if (refusal.host() == context_.core.self().id.bytes()) pass_on_reduced(nullptr);
  }
}

void Foreman::on_placed() {
  const placement::Capacity capacity = dispatcher_.scheduler().capacity();
  if (capacity.slots != reported_slots_.value_or(0)) {
    reported_slots_ = capacity.slots;
    uplink_.report().mutable_capacity()->set_slots(capacity.slots);
    uplink_.report().mutable_capacity()->set_speed(capacity.speed);
  }
  if (capacity.slots == 0) {
    for (const std::uint64_t task : dispatcher_.withdraw(most_tickets)) uplink_.give_back(task);
  }
  if (dispatcher_.working_hosts() == 0) dispatcher_.stop();
  if (!gathering_.outcomes.empty() && reducing_.outcomes.empty() &&
      (gathering_.bytes > batch_size / 2 || os::now() > gathering_.since + batch_time ||
       dispatcher_.tickets().empty()))
    start_reduction();
  uplink_.hurry();
}

void Foreman::start_reduction() {
  reducing_ = std::exchange(gathering_, {});
  std::string input;
  for (const wire::TaskOutcome& outcome : reducing_.outcomes) {
    for (const auto& piece : outcome.pieces()) input += is_output(piece) ? piece.data() : "";
  }
  if (input.empty() || !dispatcher_.reduce_here(std::move(input))) pass_on_reduced(nullptr);
}

/// The outcomes go up in one report, so that the holder has all of them or none.
void Foreman::pass_on_reduced(const wire::TaskOutcome* reduced) {
  std::vector<wire::TaskOutcome> outcomes = std::exchange(reducing_, {}).outcomes;
  if (reduced != nullptr && !outcomes.empty()) {
    // If it fails here, the last reduction will say why.
    reduces_ = wire::has_succeeded(*reduced) && !reduced->has_earlier_pieces();
    for (wire::TaskOutcome& outcome : outcomes) {
      for (auto& piece : *outcome.mutable_pieces()) {
        if (reduces_ && is_output(piece)) piece.clear_data();
      }
    }
    if (reduces_) outcomes.back().mutable_pieces()->MergeFrom(reduced->pieces());
  }
  for (wire::TaskOutcome& outcome : outcomes) uplink_.add(std::move(outcome));
}

}  // namespace isobar::agent

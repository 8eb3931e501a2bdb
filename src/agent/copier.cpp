#include "agent/copier.h"

#include "agent/accounts.h"
#include "agent/gate.h"
#include "base/text.h"
#include "broadcast/load.h"
#include "transfer/end.h"
#include "transfer/paths.h"

namespace isobar::agent {
namespace {

constexpr Seconds copy_report_period = 200ms;
// Less than this says more about slow start than about the path.
constexpr Seconds shortest_lesson = 1500ms;
constexpr int least_lesson_round_trips = 100;

void resolve_in(const std::string& home, std::string& path) {
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, ".");
  if (!path.starts_with('/')) path = transfer::join_path(home, path.empty() ? "." : path);
}

wire::Copy with_full_paths(wire::Copy order, const std::string& home) {
  if (order.has_receiving()) resolve_in(home, *order.mutable_receiving()->mutable_path());
  if (!order.has_sending()) return order;
  for (std::string& path : *order.mutable_sending()->mutable_paths()) resolve_in(home, path);
  return order;
}

std::string outcome_of(const wire::CopyState& state) {
  if (state.has_failure()) return state.failure().cause();
  const std::string failed = fmt::format(", {} failed", state.fault_count());
  return fmt::format("{}, {}{}", counted(state.copied_files(), "file"),
                     to_string(Bytes{state.copied_bytes()}), state.fault_count() > 0 ? failed : "");
}

}  // namespace

/// One end, for as long as its caller listens.
class Copier::Errand {
 public:
  Errand(Copier& owner, Stream& stream, const Authorised& request, std::optional<std::uint32_t> uid)
      : owner_{owner}, core_{owner.core_}, stream_{stream}, request_{request} {
    const wire::Copy& order = request.claim.copy();
    end_ = transfer::End::start(
        {core_.loop, core_.peers.tls(), owner.arrivals_,
         [&owner](KeyId host) { return owner.dial(host); }, uid},
        with_full_paths(order, uid ? "/" : os::environment("HOME").value_or("/")));
    // Each hop is booked by its receiver, unless that is the user's own process.
    if (order.has_parent()) {
      describe_hop(order.parent(), name_of(order.parent()), core_.self().name);
    } else if (order.children_size() == 1 && !order.children(0).is_dialled()) {
      describe_hop(order.children(0), core_.self().name, name_of(order.children(0)));
    }
  }

  Task<> run() {
    const Announcer::Subscription on_charter = core_.charter_changed.subscribe([this] {
      if (!is_revoked(core_.charter, request_.user)) return;
      wire::post(stream_, wire::failure({ErrorCode::refused, "your credentials were revoked",
                                         "ask an admin"}));
      end_->cancel();
    });
    std::vector<Task<>> tasks;
    tasks.push_back(report());
    tasks.push_back(take_notes());
    co_await core_.loop.all(std::move(tasks));
  }

 private:
  /// The user's process runs on the host whose agent carried the request, if one did.
  std::string name_of(const wire::Copy::Neighbour& neighbour) const {
    if (const auto host = core_.node.find(KeyId::from_bytes(neighbour.key()), os::now()))
      return host->record->name;
    return stream_.peer().role == access::Role::host ? stream_.peer().name : "";
  }

  void describe_hop(const wire::Copy::Neighbour& neighbour, std::string from, std::string to) {
    if (from.empty() || to.empty() || from == to) return;
    hop_ = {.from = std::move(from), .to = std::move(to)};
    if (neighbour.rate_bps() > 0) hop_->limit = {neighbour.rate_bps()};
  }

  Task<> report() {
    while (!state_.has_ended()) {
      state_ = co_await end_->report(os::now() + copy_report_period);
      book();
      wire::Reply reply;
      *reply.mutable_copy() = state_;
      if (state_.has_ended()) record_outcome(core_, request_, outcome_of(state_));
      if (!state_.changes().empty()) {
        co_await stream_.send(reply.SerializeAsString());
      } else if (state_.has_ended() || !stream_.is_backed_up()) {
        wire::post(stream_, reply);
      }
    }
  }

  Task<> take_notes() {
    try {
      while (const auto note = co_await wire::receive<wire::CopyNote>(stream_)) {
        if (note->has_cancel()) end_->cancel();
        if (note->has_result() && state_.has_ended()) co_await learn(note->result());
      }
    } catch (const Error& error) {
      if (!state_.has_ended()) os::log(error.within("a copy lost its caller").cause());
    }
    end_->cancel();
  }

  void book() {
    if (state_.has_ended() && owner_.bookings_.erase(this) > 0) owner_.publish_bookings();
    if (!hop_ || state_.has_ended() || !(state_.moving_s() > 0)) return;
    directory::Booking& hop = *hop_;
    const std::uint64_t done = state_.copied_bytes() + state_.skipped_bytes();
    const double packing = std::min(1.0, static_cast<double>(state_.wire_bytes()) /
                                             static_cast<double>(state_.copied_bytes() + 1));
    hop.left = {static_cast<std::uint64_t>(
        packing * static_cast<double>(std::max(state_.total_bytes(), done) - done))};
    hop.rate = std::min(hop.limit, rate());
    hop.time = os::wall_now();
    had_company_ = had_company_ || has_company();
    const auto [booked, is_new] = owner_.bookings_.try_emplace(this, hop);
    const Seconds age = hop.time - booked->second.time;
    const double error = broadcast::left_of(booked->second, hop.time).bits() - hop.left.bits();
    const bool is_stale = age > broadcast::booking_lifetime / 3 ||
                          (age > 1s && std::abs(error) > 0.05 * hop.left.bits());
    if (!is_new && !is_stale) return;
    booked->second = hop;
    owner_.publish_bookings();
  }

  Bandwidth rate() const { return Bytes{state_.wire_bytes()} / Seconds{state_.moving_s()}; }

  bool has_company() const {
    std::size_t bookings = 0;
    for (const directory::Host& host : core_.hosts())
      bookings += host.may_answer() ? host.record->bookings.size() : 0;
    return bookings > owner_.bookings_.count(this);
  }

  Task<> learn(const wire::CopyNote::Result& result) {
    if (std::exchange(has_learnt_, true)) co_return;
    record("copy/size_bytes", static_cast<double>(result.size_bytes()));
    record("copy/actual_s", result.actual_s());
    if (result.predicted_s() > 0) record("copy/predicted_s", result.predicted_s());
    const Seconds lasted{state_.moving_s()};
    if (!hop_ || had_company_ || !result.filled_path() || lasted < shortest_lesson) co_return;
    const directory::Booking hop = *hop_;
    // The user's word can withhold a measurement, but the figure is this host's own.
    const Bandwidth measured = rate();
    const bool is_sender = hop.from == core_.self().name;
    record(fmt::format("{}/{}/copy_bps", is_sender ? "to" : "from", is_sender ? hop.to : hop.from),
           measured.bits_per_second);
    const std::shared_ptr<const network::Map> map = owner_.maps_.current();
    const auto from = map ? map->find(hop.from) : std::nullopt;
    const auto to = map ? map->find(hop.to) : std::nullopt;
    if (!from || !to) co_return;
    const network::Path path{*from, *to};
    if (lasted < least_lesson_round_trips * map->round_trip(path)) co_return;
    auto learnt = broadcast::learn_from_copy(*map, path, measured, os::wall_now());
    if (learnt) co_await owner_.maps_.publish(std::move(*learnt));
  }

  void record(std::string series, double value) {
    if (!std::isfinite(value)) return;
    core_.store.submit([series = std::move(series), sample = store::Sample{os::wall_now(), value}](
                           store::Tables& tables) { tables.history().add_sample(series, sample); });
  }

  Copier& owner_;
  Core& core_;
  Stream& stream_;
  const Authorised& request_;
  std::shared_ptr<transfer::End> end_;
  wire::CopyState state_;
  std::optional<directory::Booking> hop_;
  bool had_company_ = false;
  bool has_learnt_ = false;
};

Task<os::Fd> Copier::dial(KeyId host) {
  wire::Line line = co_await switchboard_.line_to(core_.host(host).record, transport::Use::bulk);
  co_return std::move(line.socket);
}

void Copier::publish_bookings() {
  core_.revise([&](directory::HostRecord& record) {
    record.bookings.clear();
    for (const auto& [errand, booking] : bookings_) {
      if (record.bookings.size() < directory::most_bookings) record.bookings.push_back(booking);
    }
  });
}

Task<> Copier::serve(Stream& stream, const wire::Warrant& warrant) {
  const Authorised request =
      co_await authorise(core_, warrant, wire::Claim::kCopy, stream.peer().key);
  std::optional<std::uint32_t> uid;
  try {
    uid = co_await account_for(core_, request.user);
    access::check_standing(core_.charter, request.user, os::wall_now());
  } catch (const Error& error) {
    record_outcome(core_, request, error.cause());
    throw;
  }
  Errand errand{*this, stream, request, uid};
  co_await errand.run();
}

}  // namespace isobar::agent

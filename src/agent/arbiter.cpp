#include "agent/arbiter.h"

#include "agent/gate.h"
#include "broadcast/reservations.h"
#include "wire/calendar.pb.h"
#include "wire/reservation.h"

namespace isobar::agent {
namespace {

constexpr const char* calendar_setting = "reservations";
// They travel in the host's record, which has a limit of its own.
constexpr std::size_t most_calendar_bytes = 6 << 10;

void answer_with(Stream& stream, bool is_held,
                 std::span<const directory::Reservation> pieces = {}) {
  wire::CalendarAnswer answer;
  answer.set_is_held(is_held);
  for (const directory::Reservation& piece : pieces) *answer.add_pieces() = wire::encode(piece);
  wire::Reply reply;
  reply.set_calendar(answer.SerializeAsString());
  wire::post(stream, reply);
}

}  // namespace

Arbiter::Arbiter(Core& core, MapKeeper& maps) : core_{core}, maps_{maps} {
  std::string stored;
  core.store.call(
      [&](store::Tables& tables) { stored = tables.setting(calendar_setting).value_or(""); });
  const auto kept = wire::parse<wire::CalendarAnswer>(stored);
  for (const wire::Host::Reservation& piece : kept.pieces()) {
    entries_.push_back({wire::decode(piece), Standing::lasting});
    seen_[piece.id()] = std::max(seen_[piece.id()], entries_.back().piece.end);
  }
  publish();
}

Task<> Arbiter::serve(Stream& stream, const wire::Warrant& warrant) {
  const Authorised request =
      co_await authorise(core_, warrant, wire::Claim::kCalendar, stream.peer().key);
  const auto order = wire::parse<wire::CalendarOrder>(request.claim.calendar());
  wire::expect(std::cmp_less_equal(order.hold_size(), directory::most_reservations));
  publish();
  if (!order.cancel().empty()) co_await cancel(order.cancel(), request.user);
  Pieces pieces;
  for (const wire::Host::Reservation& piece : order.hold()) {
    pieces.push_back(wire::decode(piece));
    wire::expect(piece.user() == request.user.name && piece.id() == pieces.front().id &&
                 !seen_.contains(piece.id()));
  }
  if (pieces.empty() || !fits(pieces)) co_return answer_with(stream, false, known());
  const std::string id = pieces.front().id;
  std::optional<Error> failure;
  try {
    co_await hold(stream, std::move(pieces), order.is_tied());
  } catch (const Error& error) {
    failure = error;
  }
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.piece.id == id && entry.standing != Standing::lasting;
  });
  publish();
  if (failure) throw Error{*failure};
}

// What others publish counts too, since a new map can make this host the arbiter of their links.
Arbiter::Pieces Arbiter::known() const {
  Pieces pieces = broadcast::published_reservations(core_.hosts(), os::wall_now());
  std::erase_if(pieces, [&](const auto& piece) { return seen_.contains(piece.id); });
  for (const Entry& entry : entries_) pieces.push_back(entry.piece);
  return pieces;
}

bool Arbiter::fits(const Pieces& wanted) const {
  std::size_t size = 0;
  for (const Entry& entry : entries_) size += wire::encode(entry.piece).ByteSizeLong();
  for (const auto& piece : wanted) size += wire::encode(piece).ByteSizeLong();
  if (entries_.size() + wanted.size() > directory::most_reservations ||
      size > most_calendar_bytes) {
    throw Error{ErrorCode::busy, "the calendar has as many entries as it can take",
                "cancel some with `isobar reserve --cancel`, or wait for them to end"};
  }
  const std::shared_ptr<const network::Map> map = maps_.current();
  if (!map) throw Error{ErrorCode::not_found, "the map has not yet come", "try again in a moment"};
  Pieces all = known();
  all.insert(all.end(), wanted.begin(), wanted.end());
  const network::Calendar calendar = broadcast::reserved_on(*map, all, {}).calendar(*map);
  const network::Router router{*map};
  const std::vector<directory::Host> hosts = directory::one_per_name(core_.hosts());
  for (const auto& [path, slot] : broadcast::reserved_on(*map, wanted, {}).slots) {
    for (const network::LinkIndex link : router.route(path)) {
      const directory::Host* const arbiter = broadcast::arbiter_of(*map, link, hosts);
      if (arbiter != nullptr && arbiter->record->id == core_.self().id &&
          calendar.is_overbooked(link, slot))
        return false;
    }
  }
  return true;
}

Task<> Arbiter::hold(Stream& stream, Pieces pieces, bool is_tied) {
  const std::string id = pieces.front().id;
  seen_[id] = std::ranges::max(pieces, {}, &directory::Reservation::end).end;
  for (directory::Reservation& piece : pieces) entries_.push_back({std::move(piece)});
  answer_with(stream, true);
  if (!co_await stream.receive(os::now() + wire::reply_patience)) co_return;
  for (Entry& entry : entries_) {
    if (entry.piece.id == id) entry.standing = is_tied ? Standing::tied : Standing::lasting;
  }
  publish();
  if (!is_tied) co_await save();
  answer_with(stream, true);
  if (is_tied) co_await stream.receive();
}

Task<> Arbiter::cancel(std::string id, access::Identity user) {
  for (const Entry& entry : entries_) {
    if (entry.piece.id == id && entry.piece.user != user.name && !user.is_admin()) {
      throw Error{ErrorCode::refused, "that reservation is " + entry.piece.user + "'s",
                  "ask them, or an admin"};
    }
  }
  std::erase_if(entries_, [&](const Entry& entry) { return entry.piece.id == id; });
  publish();
  co_await save();
}

void Arbiter::publish() {
  const WallTime now = os::wall_now();
  std::erase_if(entries_, [&](const Entry& entry) { return entry.piece.end <= now; });
  std::erase_if(seen_, [&](const auto& entry) { return entry.second <= now; });
  Pieces pieces;
  for (const Entry& entry : entries_) {
    if (entry.standing != Standing::held) pieces.push_back(entry.piece);
  }
  if (pieces == core_.self().reservations) return;
  core_.revise([&](directory::HostRecord& record) { record.reservations = pieces; });
}

Task<> Arbiter::save() {
  wire::CalendarAnswer kept;
  for (const Entry& entry : entries_) {
    if (entry.standing == Standing::lasting) *kept.add_pieces() = wire::encode(entry.piece);
  }
  return core_.in_store([bytes = kept.SerializeAsString()](
                            store::Tables& tables) { tables.put_setting(calendar_setting, bytes); },
                        store::Durability::power);
}

}  // namespace isobar::agent

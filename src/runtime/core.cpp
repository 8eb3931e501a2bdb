#include "runtime/core.h"

#include "base/text.h"
#include "os/machine.h"
#include "runtime/inbox.h"

namespace isobar::runtime {
namespace {

constexpr Seconds longest_goodbye = 30s;
constexpr std::size_t most_copied = 4 << 10;
constexpr std::uint32_t cancelled_code = 0xffff;

Use use_of(Op op) {
  switch (op) {
    case Op::take:
    case Op::get:
    case Op::join:
    case Op::leave:
    case Op::enrol:
    case Op::rd: return Use::read;
    case Op::size:
    case Op::members: return Use::either;
    default: return Use::write;
  }
}

void finish(Pending& pending) {
  pending.is_done = true;
  if (pending.on_done) std::exchange(pending.on_done, nullptr)(pending);
}

}  // namespace

Error wrong_kind() {
  return {ErrorCode::bad_input, "that kind of resource cannot do that", "check the address"};
}
Error resource_gone() {
  return {ErrorCode::not_found, "the resource has ended", "keep it for as long as it is needed"};
}
Error out_of_time() {
  return {ErrorCode::incomplete, "no answer came in time", "give it more patience"};
}

Core::Core(library::Passport passport)
    : residence_{std::move(passport)},
      exchange_{residence_,
                {[this](Peer& peer, const Header& header, Buffer body) {
                   on_frame(peer, header, std::move(body));
                 },
                 [this](Peer& peer) { on_lost(peer); }}} {
  exchange_.dial = [this](const HostId& host, const KeyId& operon) {
    doorway_->dial(host, operon);
  };
}

Core::~Core() {  // NOLINT(bugprone-exception-escape): only if memory runs out.
  shut_down();
}

void Core::open_door() {
  const Turn opening{engine()};
  doorway_ = std::make_unique<library::Doorway>(
      residence_, library::Doorway::Events{[this](library::Line line) {
                                             const Turn turn{engine()};
                                             exchange_.adopt(std::move(line));
                                           },
                                           [this](const KeyId& operon, const Error& reason) {
                                             const Turn turn{engine()};
                                             exchange_.on_dial_failed(operon, reason);
                                           },
                                           [this] { on_news(); }});
}

void Core::shut_down() {
  {
    Turn turn{engine()};
    if (exchange_.self()->failure) return;
    std::vector<PeerPtr> peers;
    for (const auto& [id, peer] : exchange_.peers()) {
      if (peer != exchange_.self() && peer->is_met) peers.push_back(peer);
    }
    // A peer hangs up once it has read the goodbye, and so all that came before it.
    for (const PeerPtr& peer : peers) exchange_.send(*peer, {Verb::goodbye});
    engine().wait(
        turn, [&] { return std::ranges::all_of(peers, &Peer::is_lost); },
        deadline_after(longest_goodbye), Engine::Stopping::is_ignored);
    const Error ended{ErrorCode::unreachable, "this program's context has ended",
                      "keep it for longer than its resources"};
    for (const auto& [id, peer] : exchange_.peers()) exchange_.fail(*peer, ended);
    while (!entities_.empty()) remove(*entities_.begin()->second);
  }
  doorway_.reset();
}

Address Core::add(const std::shared_ptr<Entity>& entity, Kind kind) {
  throw_if(exchange_.self()->failure);
  if (next_number_ >> Peer::kind_shift != 0)
    throw Error{ErrorCode::busy, "this context has made 2^29 resources", "make a new one"};
  entity->core = this;
  entity->number = kind == Kind::none
                       ? relay_number
                       : static_cast<std::uint32_t>(kind) << Peer::kind_shift | next_number_++;
  entities_[entity->number] = entity;
  return exchange_.self()->address_of(entity->number);
}

void Core::remove(Entity& entity) {
  if (std::exchange(entity.is_closed, true)) return;
  const auto kept = entities_.extract(entity.number);
  entity.on_close();
  for (const auto& [id, peer] : exchange_.peers())
    withdraw_unless_allowed(*peer, entity.number, nullptr);
}

void Core::check_right(const Entity& entity, const std::string& user, Use use) const {
  if (user == residence_.user().name) return;
  const auto grid = residence_.known();
  if ((use != Use::write && is_among(grid->charter(), user, entity.readers)) ||
      (use != Use::read && is_among(grid->charter(), user, entity.writers)))
    return;
  throw Error{ErrorCode::refused,
              fmt::format("{} may not {} that resource of {}", printable(user),
                          use == Use::write ? "write to" : "read", residence_.user().name),
              fmt::format("ask to be among its {}", use == Use::write ? "writers" : "readers")};
}

void Core::check_call(const Entity& entity, const Peer& peer, Op op) const {
  throw_if(peer.refusal);
  const auto* const inbox = dynamic_cast<const Inbox*>(&entity);
  const bool is_answering = op == Op::open && inbox != nullptr && inbox->has_written_to(peer);
  if (op != Op::watch && !is_answering) check_right(entity, peer.user.name, use_of(op));
}

// With no entity, nothing is allowed.
void Core::withdraw_unless_allowed(Peer& peer, std::uint32_t number, const Entity* entity) {
  const auto objection = [&](Op op) -> std::optional<Error> {
    if (entity == nullptr) return resource_gone();
    try {
      check_call(*entity, peer, op);
      return std::nullopt;
    } catch (const Error& error) {
      return error;
    }
  };
  if (peer.to_credit.contains(number) && objection(Op::open)) {
    peer.to_credit.erase(number);
    exchange_.send(peer, {.verb = Verb::shut, .from = number});
  }
  std::vector<CallPtr> calls;
  for (const auto& [ticket, call] : peer.calls) {
    if (call->to == number) calls.push_back(call);
  }
  for (const CallPtr& call : calls) {
    if (const std::optional<Error> error = objection(call->op)) refuse(*call, *error);
  }
}

void Core::on_news() {
  const Turn turn{engine()};
  exchange_.judge_peers();
  for (const auto& [id, peer] : exchange_.peers()) {
    if (peer->is_own || peer->failure) continue;
    for (const auto& [number, entity] : entities_)
      withdraw_unless_allowed(*peer, number, entity.get());
  }
}

PeerPtr Core::reserve(Turn& turn, const Address& to, std::size_t size, bool may_wait) {
  PeerPtr peer = exchange_.peer_of(to);
  Outflow& flow = peer->outflows[to.number];
  const auto has_room = [&] { return flow.message_bytes < window.count; };
  while (!flow.is_open || !has_room() || peer->failure) {
    throw_if(peer->failure);
    if (!flow.is_open) {
      await(turn, *ask_now(to, Op::open, {}, [&flow](const Pending& done) {
              flow.is_open = flow.is_open || !done.failure;
            }));
    } else if (!engine().wait(
                   turn, [&] { return has_room() || peer->failure; },
                   may_wait ? never : Instant{})) {
      return nullptr;
    }
  }
  flow.message_bytes += cost_of(size);
  return peer;
}

void Core::credit(Peer& peer, std::uint32_t number, std::size_t size) {
  const auto owed = peer.to_credit.find(number);
  if (owed == peer.to_credit.end()) return;
  owed->second += cost_of(size);
  if (owed->second < window.count / 4) return;
  const auto bytes = static_cast<std::uint32_t>(std::exchange(owed->second, 0));
  exchange_.send(peer, {.verb = Verb::credit, .from = number, .tag = bytes});
}

void Core::send(Peer& peer, const Header& header, const Buffer& body) {
  exchange_.send(peer, header, body,
                 body.size() > most_copied ? std::make_shared<Buffer>(body) : nullptr);
}

std::shared_ptr<Pending> Core::ask_now(const Address& to, Op op, const Buffer& body,
                                       OnDone on_done) {
  const PeerPtr peer = exchange_.peer_of(to);
  do ++next_ticket_;
  while (peer->pending.contains(next_ticket_));
  auto pending = std::make_shared<Pending>(Pending{.peer = peer,
                                                   .to = to.number,
                                                   .ticket = next_ticket_,
                                                   .cost = cost_of(body.size()),
                                                   .on_done = std::move(on_done)});
  if (peer->is_lost) {
    pending->failure = peer->failure;
    finish(*pending);
    return pending;
  }
  peer->pending[pending->ticket] = pending;
  peer->outflows[to.number].request_bytes += pending->cost;
  send(*peer, {Verb::request, to.number, pending->ticket, static_cast<std::uint32_t>(op)}, body);
  return pending;
}

std::shared_ptr<Pending> Core::ask(Turn& turn, const Address& to, Op op, const Buffer& body,
                                   Instant deadline) {
  const PeerPtr peer = exchange_.peer_of(to);
  const Outflow& flow = peer->outflows[to.number];
  if (!engine().wait(
          turn, [&] { return flow.request_bytes < window.count || peer->failure; }, deadline))
    throw out_of_time();
  return ask_now(to, op, body);
}

void Core::cancel(const Pending& pending) {
  if (!pending.is_done) exchange_.send(*pending.peer, {Verb::cancel, pending.to, pending.ticket});
}

std::optional<Buffer> Core::await(Turn& turn, Pending& pending, Instant deadline, Seconds grace,
                                  const std::function<bool()>& gives_up) {
  const auto is_done = [&] { return pending.is_done; };
  const auto call_off = [&] {
    cancel(pending);
    engine().wait(turn, is_done, deadline_after(grace), Engine::Stopping::is_ignored);
  };
  try {
    engine().wait(turn, [&] { return is_done() || (gives_up && gives_up()); }, deadline);
    if (!is_done()) call_off();
  } catch (const Error&) {
    call_off();
    if (!pending.is_done || pending.failure) throw;
  }
  if (!pending.is_done && grace > 0s) throw out_of_time();
  if (!pending.is_done || pending.was_cancelled) return std::nullopt;
  throw_if(pending.failure);
  return pending.reply;
}

Buffer Core::converse(const Address& to, Op op, const Buffer& body) {
  Turn turn{engine()};
  return await(turn, *ask(turn, to, op, body)).value_or(Buffer{});
}

void Core::conclude(Call& call, Header header, const Buffer& body) {
  if (std::exchange(call.is_answered, true)) return;
  header.to = call.ticket;
  send(*call.peer, header, body);
  const PeerPtr peer = call.peer;
  peer->calls.erase(header.to);
}

void Core::answer(Call& call, const Buffer& body) { conclude(call, {Verb::reply}, body); }

void Core::refuse(Call& call, const Error& error) {
  conclude(call, {.verb = Verb::failure, .tag = static_cast<std::uint32_t>(error.code())},
           pack({std::uint64_t{error.cause().size()}, error.cause(), error.remedy()}));
}

void Core::on_frame(Peer& peer, const Header& header, Buffer body) {
  switch (header.verb) {
    case Verb::message:
      // Only a mailbox is ever open.
      if (!peer.to_credit.contains(header.to)) return;
      return static_cast<Inbox&>(*entities_.at(header.to))
          .deliver({peer.address_of(header.from), header.tag, std::move(body)},
                   peer.shared_from_this());
    case Verb::credit:
    case Verb::shut:
      if (const auto flow = peer.outflows.find(header.from); flow != peer.outflows.end()) {
        std::size_t& bytes = flow->second.message_bytes;
        bytes -= header.verb == Verb::shut ? bytes : std::min<std::size_t>(bytes, header.tag);
        flow->second.is_open = flow->second.is_open && header.verb != Verb::shut;
      }
      return;
    case Verb::request: return on_request(peer, header, std::move(body));
    case Verb::cancel:
      if (const auto call = peer.calls.find(header.from); call != peer.calls.end())
        conclude(*CallPtr{call->second}, {.verb = Verb::failure, .tag = cancelled_code}, {});
      return;
    case Verb::reply:
    case Verb::failure: return on_answer(peer, header, std::move(body));
    default: throw garbled_frame();
  }
}

void Core::on_request(Peer& peer, const Header& header, Buffer body) {
  const auto call = std::make_shared<Call>(
      Call{peer.shared_from_this(), header.to, header.from, static_cast<Op>(header.tag)});
  if (!peer.calls.emplace(call->ticket, call).second) throw garbled_frame();
  try {
    const auto found = entities_.find(header.to);
    if (found == entities_.end()) throw resource_gone();
    const std::shared_ptr<Entity> entity = found->second;
    check_call(*entity, peer, call->op);
    if (call->op != Op::watch) entity->on_request(call, std::move(body));
  } catch (const Error& error) {
    refuse(*call, error);
  }
}

void Core::on_answer(Peer& peer, const Header& header, Buffer body) {
  std::optional<Error> failure;
  if (header.verb == Verb::failure && header.tag == cancelled_code) {
    failure = out_of_time();
  } else if (header.verb == Verb::failure) {
    Unpacker said{std::exchange(body, {})};
    const Buffer cause = said.take(said.take<std::uint64_t>());
    failure = Error{static_cast<ErrorCode>(header.tag), printable(cause.text()),
                    printable(said.rest().text())};
  }
  const auto asked = peer.pending.extract(header.to);
  if (!asked) return;
  Pending& pending = *asked.mapped();
  peer.outflows[pending.to].request_bytes -= pending.cost;
  pending.was_cancelled = failure && header.tag == cancelled_code;
  pending.failure = std::move(failure);
  pending.reply = std::move(body);
  finish(pending);
}

void Core::on_lost(Peer& peer) {
  for (const auto& [ticket, call] : std::exchange(peer.calls, {})) call->is_answered = true;
  for (auto& [number, flow] : peer.outflows) flow.vigil.reset();
  peer.to_credit.clear();
  for (const auto& [ticket, pending] : std::exchange(peer.pending, {})) {
    pending->failure = peer.failure;
    finish(*pending);
  }
}

}  // namespace isobar::runtime

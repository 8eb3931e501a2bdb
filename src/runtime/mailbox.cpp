// Mailbox and Task.
#include "os/machine.h"
#include "runtime/domain.h"
#include "runtime/inbox.h"

namespace isobar::runtime {
namespace {

// Up to here a copy is cheaper than waiting until the caller's bytes have left.
constexpr std::size_t most_copied_to_send = 32 << 10;

Inbox& inbox_of(const std::shared_ptr<Entity>& entity) { return static_cast<Inbox&>(*entity); }

/// False if there is no room and it may not wait.
bool transmit(Turn& turn, Inbox& from, const Address& to, Tag tag, Data data, Keeper keeper,
              bool may_wait) {
  check_sendable(tag, data);
  if (from.is_closed) throw resource_gone();
  const PeerPtr peer = from.core->reserve(turn, to, data.size(), may_wait);
  if (!peer) return false;
  if (!peer->is_own) from.note_written_to(*peer);
  from.core->exchange().send(*peer, {Verb::message, to.number, from.number, tag}, data,
                             std::move(keeper));
  throw_if(peer->failure);
  return true;
}

}  // namespace

void check_sendable(Tag tag, Data data) {
  if (tag == end_notice)
    throw Error{ErrorCode::bad_input, "that tag is kept for notices", "choose a lower one"};
  check_size({data.size()});
}

Mailbox::Mailbox(Context& context, const Listing& listing)
    : Mailbox{context.core(), Kind::mailbox, listing} {}
Mailbox::Mailbox(const std::shared_ptr<Core>& core, Kind kind, const Listing& listing)
    : Resource{core, std::make_shared<Inbox>(), kind, listing} {}

void Mailbox::send(const Address& to, Tag tag, Data data) {
  if (to.kind == Kind::domain) return void(multicast(descendants(*core_, to), tag, data));
  Turn turn{core_->engine()};
  if (data.size() <= most_copied_to_send)
    return void(transmit(turn, inbox_of(entity_), to, tag, data, nullptr, true));
  const Keeper loan = std::make_shared<char>();
  std::exception_ptr failure;
  try {
    transmit(turn, inbox_of(entity_), to, tag, data, loan, true);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  core_->engine().wait(
      turn, [&] { return loan.use_count() == 1; }, never, Engine::Stopping::is_ignored);
  if (failure) std::rethrow_exception(failure);
}

void Mailbox::post(const Address& to, Tag tag, const Buffer& body) {
  if (to.kind == Kind::domain) return send(to, tag, body);
  Turn turn{core_->engine()};
  transmit(turn, inbox_of(entity_), to, tag, body, std::make_shared<Buffer>(body), true);
}

bool Mailbox::try_post(const Address& to, Tag tag, const Buffer& body) {
  Turn turn{core_->engine()};
  return transmit(turn, inbox_of(entity_), to, tag, body, std::make_shared<Buffer>(body), false);
}

Message Mailbox::receive(const Filter& filter) {
  std::optional<Message> message = try_receive(filter, forever);
  if (!message) throw out_of_time();
  return std::move(*message);
}

std::optional<Message> Mailbox::try_receive(const Filter& filter, Seconds patience) {
  Turn turn{core_->engine()};
  Inbox& inbox = inbox_of(entity_);
  if (inbox.has(filter)) return inbox.take(filter);
  std::shared_ptr<Pending> vigil;
  if (filter.from) {
    const PeerPtr peer = core_->exchange().peer_of(*filter.from);
    vigil = peer->outflows[filter.from->number].vigil;
    if (!vigil) vigil = core_->ask_now(*filter.from, Op::watch);
    if (!peer->is_lost) peer->outflows[filter.from->number].vigil = vigil;
  }
  core_->engine().wait(
      turn, [&] { return inbox.has(filter) || inbox.is_closed || (vigil && vigil->is_done); },
      deadline_after(patience));
  if (inbox.has(filter)) return inbox.take(filter);
  if (inbox.is_closed) throw resource_gone();
  if (vigil) throw_if(vigil->failure);
  return std::nullopt;
}

void Mailbox::watch(const Address& resource) {
  const Turn turn{core_->engine()};
  core_->ask_now(resource, Op::watch, {},
                 [resource, core = core_.get(), number = address().number](const Pending& done) {
                   auto* const inbox = core->find<Inbox>(number);
                   if (inbox != nullptr && done.failure)
                     inbox->deliver({resource, end_notice, Buffer::of(done.failure->cause())}, {});
                 });
}

Task::Task(Context& context, std::function<void(Mailbox&)> work, const Listing& listing)
    : Mailbox{context.core(), Kind::task, listing},
      thread_{[this, work = std::move(work)](const std::stop_token& stop) {
        Engine::obey(stop);
        try {
          work(*this);
        } catch (...) {
          if (!stop.stop_requested()) failure_ = std::current_exception();
        }
        close();
      }} {}

Task::~Task() {
  thread_.request_stop();
  {
    const Turn wakes_it{core_->engine()};
  }
  try {
    join();
  } catch (const std::exception& error) {
    os::log(std::string{"a task of this program failed: "} + error.what());
  }
}

void Task::join() {
  if (thread_.joinable()) thread_.join();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace isobar::runtime

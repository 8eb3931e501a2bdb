#include "runtime/inbox.h"

#include "runtime/relay.h"

namespace isobar::runtime {
namespace {

bool passes(const Message& message, const Filter& filter) {
  return (!filter.tag || message.tag == *filter.tag) &&
         (!filter.from || message.from == *filter.from);
}

}  // namespace

Buffer encode_take(std::optional<Tag> tag) { return tag ? Buffer::of(*tag) : Buffer{}; }

Message decode_taken(const Buffer& reply) {
  Unpacker parts{reply};
  return {parts.take<Address>(), parts.take<Tag>(), parts.rest()};
}

std::deque<Inbox::Held>::const_iterator Inbox::first(const Filter& filter) const {
  return std::ranges::find_if(queue_,
                              [&](const Held& held) { return passes(held.message, filter); });
}

void Inbox::deliver(Message message, PeerPtr sender) {
  if (!sender) uncredited_bytes_ += cost_of(message.body.size());
  queue_.push_back({std::move(message), std::move(sender)});
  const auto taker = std::ranges::find_if(takers_, [&](const Taker& each) {
    return !each.call->is_answered && passes(queue_.back().message, each.filter);
  });
  if (taker == takers_.end()) return;
  const Taker chosen = std::move(*taker);
  takers_.erase(taker);
  hand_over(*chosen.call, chosen.filter);
}

Message Inbox::take(const Filter& filter) {
  const auto place = queue_.begin() + (first(filter) - queue_.cbegin());
  Held held = std::move(*place);
  place == queue_.begin() ? queue_.pop_front() : void(queue_.erase(place));
  if (held.sender) {
    core->credit(*held.sender, number, held.message.body.size());
  } else {
    const bool was_crowded = is_crowded();
    uncredited_bytes_ -= cost_of(held.message.body.size());
    if (was_crowded) Relay::resume(*core);
  }
  return std::move(held.message);
}

void Inbox::hand_over(Call& taker, const Filter& filter) {
  const Message message = take(filter);
  try {
    core->answer(taker, pack({message.from, message.tag, message.body}));
  } catch (const Error& too_large) {
    core->refuse(taker, too_large);
  }
}

void Inbox::on_request(const CallPtr& call, Buffer body) {
  if (call->op == Op::open) {
    call->peer->to_credit.try_emplace(number, 0);
    return core->answer(*call);
  }
  if (call->op != Op::take) throw wrong_kind();
  Filter filter;
  if (body.size() > 0) filter.tag = body.as<Tag>();
  if (has(filter)) return hand_over(*call, filter);
  std::erase_if(takers_, [](const Taker& taker) { return taker.call->is_answered; });
  takers_.push_back({call, filter});
}

void Inbox::on_close() {
  queue_.clear();
  takers_.clear();
  if (is_crowded()) Relay::resume(*core);
}

}  // namespace isobar::runtime

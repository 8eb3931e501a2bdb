#include "runtime/relay.h"

#include "runtime/inbox.h"

namespace isobar::runtime {
namespace {

// Each hop delays a multicast by one piece, and each piece costs a request.
constexpr std::uint64_t smallest_piece = 32 << 10;
constexpr std::uint64_t largest_piece = 1 << 20;
constexpr std::uint64_t usual_pieces = 256;
constexpr std::uint64_t most_fetched_ahead = 16 << 20;

}  // namespace

void Relay::resume(Core& core) {
  if (auto* const relay = core.find<Relay>(Core::relay_number)) {
    for (auto& [key, round] : relay->rounds_) relay->deliver(round);
  }
}

std::uint64_t Relay::offer(const Buffer& body) {
  Round& round = rounds_[{core->exchange().self()->operon, ++next_round_}];
  round.body = body;
  round.asked = round.have = body.size();
  return next_round_;
}

bool Relay::is_feeding() const {
  return std::ranges::any_of(rounds_, [](const auto& entry) { return bool{entry.second.vigil}; });
}

void Relay::on_request(const CallPtr& call, Buffer body) {
  if (call->op == Op::announce) return on_notice(call, std::move(body));
  if (call->op == Op::release) {
    end({call->peer->operon, body.as<std::uint64_t>()},
        {ErrorCode::incomplete, "the multicast was called off", "send it again"});
    return core->answer(*call);
  }
  if (call->op != Op::fetch) throw wrong_kind();
  const auto fetch = body.as<Fetch>();
  if (std::max(fetch.offset, fetch.size) > largest_message.count) throw garbled_frame();
  rounds_[fetch.key].fetches.emplace(fetch.offset + fetch.size, std::pair{call, fetch});
  advance(fetch.key);
}

void Relay::on_notice(const CallPtr& call, Buffer body) {
  // A fetch that came after its round had ended has left one that will never begin.
  std::erase_if(rounds_, [](const auto& entry) {
    const Round& round = entry.second;
    return !round.call && round.have == 0 &&
           std::ranges::all_of(round.fetches,
                               [](const auto& each) { return each.second.first->is_answered; });
  });
  Unpacker parts{std::move(body)};
  const auto notice = parts.take<Notice>();
  std::vector mailboxes =
      parts.take(notice.mailboxes * sizeof(std::uint32_t)).as_row<std::uint32_t>();
  const Key key{call->peer->operon, notice.round};
  Round& round = rounds_[key];
  if (round.call) throw garbled_frame();
  round.call = call;
  round.notice = notice;
  round.mailboxes = std::move(mailboxes);
  if (notice.size <= most_in_notice) {
    round.body = parts.rest();
    round.asked = round.have = round.body.size();
  } else if (round.have == 0) {
    round.body = Buffer{Bytes{notice.size}};
    round.bytes = round.body.writable().data();
  }
  // The release may never come.
  const auto vigil = core->ask_now(address_at(call->peer->address_of(0)), Op::watch, {},
                                   [this, key](const Pending& done) {
                                     if (done.failure) end(key, *done.failure);
                                   });
  if (!rounds_.contains(key)) return;
  round.vigil = vigil;
  advance(key);
}

void Relay::fetch_more(const Key& key, Round& round) {
  const std::uint64_t size = round.body.size();
  const std::uint64_t piece = std::clamp(size / usual_pieces, smallest_piece, largest_piece);
  while (round.asked < size && round.asked - round.have < most_fetched_ahead) {
    const Fetch fetch{key, round.asked, std::min(piece, size - round.asked)};
    const auto pending = core->ask_now(round.notice.feeder, Op::fetch, Buffer::of(fetch));
    if (const std::optional<Error>& failure = pending->failure) return end(key, *failure);
    pending->on_done = [this, key](const Pending& done) { on_piece(key, done); };
    round.own_fetches.push_back(pending);
    round.asked += fetch.size;
  }
}

void Relay::on_piece(const Key& key, const Pending& fetched) {
  const auto found = rounds_.find(key);
  if (found == rounds_.end()) return;
  Round& round = found->second;
  if (fetched.failure) return end(key, *fetched.failure);
  if (round.own_fetches.front().get() != &fetched ||
      fetched.reply.size() > round.asked - round.have)
    return end(key, garbled_frame());
  std::ranges::copy(fetched.reply, round.bytes + round.have);
  round.have += fetched.reply.size();
  round.own_fetches.pop_front();
  advance(key);
}

void Relay::advance(const Key& key) {
  Round& round = rounds_.at(key);
  while (!round.fetches.empty() && round.fetches.begin()->first <= round.have) {
    const auto& [call, fetch] = round.fetches.begin()->second;
    core->answer(*call, round.body.slice(fetch.offset, fetch.size));
    round.fetches.erase(round.fetches.begin());
  }
  deliver(round);
  if (round.call) fetch_more(key, round);
}

void Relay::deliver(Round& round) {
  if (!round.call || round.call->is_answered || round.is_delivering ||
      round.have < round.notice.size)
    return;
  std::vector<Inbox*> inboxes;
  for (const std::uint32_t mailbox : round.mailboxes) {
    if (auto* const inbox = core->find<Inbox>(mailbox)) inboxes.push_back(inbox);
  }
  if (std::ranges::any_of(inboxes, &Inbox::is_crowded)) return;
  round.is_delivering = true;
  const Address from = round.call->peer->address_of(round.notice.from);
  for (Inbox* inbox : inboxes) inbox->deliver({from, round.notice.tag, round.body}, nullptr);
  core->answer(*round.call, Buffer::of(std::uint64_t{inboxes.size()}));
}

void Relay::end(const Key& key, const Error& reason) {
  const auto ended = rounds_.extract(key);
  if (!ended) return;
  const Round& round = ended.mapped();
  if (round.call) core->refuse(*round.call, reason);
  for (const auto& [last, fetch] : round.fetches) core->refuse(*fetch.first, reason);
  for (const auto& pending : round.own_fetches) core->cancel(*pending);
  if (round.vigil) core->cancel(*round.vigil);
}

}  // namespace isobar::runtime

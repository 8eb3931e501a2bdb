#include "gossip/membership.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace isobar::gossip {
namespace {

using directory::Host;
using directory::HostRecord;
using directory::State;
using directory::Status;

constexpr Seconds beat = 1s;
constexpr Seconds ask_after = 1500ms;      // A neighbour may not count us among its own.
constexpr Seconds suspect_after = 2500ms;  // Longer: fewer false alarms, slower news.
constexpr Seconds time_to_deny = 3s;
constexpr Seconds refresh = 10s;  // Shorter: fresher records, more idle traffic.
constexpr std::size_t first_greetings = 8;

auto version(const HostRecord& record) { return std::pair{record.incarnation, record.sequence}; }

}  // namespace

Membership::Membership(HostRecord self, Instant now, Seed seed)
    : self_{self.id}, status_{self.status}, next_beat_{now}, random_{seed} {
  publish(std::move(self), now);
}

void Membership::publish(HostRecord record, Instant now) {
  ++record.sequence;
  record.status = status_;
  Member& member = members_[self_];
  member.record = std::make_shared<const HostRecord>(std::move(record));
  member.written = now;
  spread(member, self_);
}

void Membership::spread(Member& member, const HostId& source) {
  member.stamp = ++stamp_;
  member.source = source;
}

void Membership::remember(const Host& host, Instant now) {
  const Member member{.record = host.record,
                      .state = host.may_answer() ? State::suspect : host.state,
                      .written = now - host.age,
                      .suspected = now};
  if (!members_.try_emplace(host.record->id, member).second) return;
  if (host.may_answer() && peers_.size() < first_greetings) peers_[host.record->id].is_due = true;
}

void Membership::on_status(const Status& status, Instant now) {
  status_ = status;
  if (differs_enough(self().status, status)) publish(self(), now);
}

void Membership::on_message(const HostId& from, const Message& message, Instant now) {
  for (const Host& news : message.news) merge(news, from, now);
  const auto sender = members_.find(from);
  if (sender == members_.end() || from == self_) return;
  Peer& peer = peers_[from];
  peer.heard = now;
  peer.has_spoken = true;
  // A host that we gave up on has to hear so before it can deny it.
  const bool given_up = sender->second.state == State::dead;
  if (message.wants_everything || given_up) peer.told = 0;
  peer.is_due = peer.is_due || message.wants_reply || given_up;
}

void Membership::merge(const Host& news, const HostId& source, Instant now) {
  const HostId& id = news.record->id;
  if (id == self_) return deny(news, now);
  if (members_.size() >= most_hosts && !members_.contains(id)) return;
  Member& member = members_[id];
  if (member.record && news.record->incarnation < member.record->incarnation) return;

  const bool is_first_word =
      member.stamp == 0 || news.record->incarnation > member.record->incarnation;
  if (is_first_word || version(*news.record) > version(*member.record)) {
    member.record = news.record;
    member.written = now - news.age;
    spread(member, source);
  }
  // Others' verdicts count only as suspicion: after a partition, each side thinks the other dead.
  const State state = news.state == State::dead && !is_first_word ? State::suspect : news.state;
  if (is_first_word || state > member.state) {
    set_state(member, state, now);
    spread(member, source);
    has_urgent_news_ = true;
  }
}

void Membership::deny(const Host& news, Instant now) {
  const bool accused = news.state != State::alive && news.record->incarnation == self().incarnation;
  if (members_.at(self_).state == State::left) return;
  if (!accused && version(*news.record) <= version(self())) return;
  HostRecord record = self();
  record.incarnation = news.record->incarnation + 1;
  publish(std::move(record), now);
  has_urgent_news_ = true;
}

void Membership::set_state(Member& member, State state, Instant now) {
  member.state = state;
  member.suspected = now;
  changed_.push_back(member.record->id);
  ring_is_stale_ = true;
}

void Membership::suspect(const HostId& id, Instant now) {
  Member& member = members_.at(id);
  if (member.state != State::alive) return;
  set_state(member, State::suspect, now);
  spread(member, self_);
  has_urgent_news_ = true;
}

void Membership::on_link_lost(const HostId& peer, Instant now) {
  const auto found = peers_.find(peer);
  if (found == peers_.end()) return;
  found->second.told = 0;
  // One broken connection says little while the peer is still being heard.
  if (found->second.is_neighbour && now - found->second.heard > ask_after) suspect(peer, now);
}

Instant Membership::deadline() const { return next_beat_; }

void Membership::on_timeout(Instant now) {
  if (now < next_beat_) return;
  // Silence while this agent itself was stalled is not the others' fault.
  const Seconds stall = now - next_beat_ > beat ? now - next_beat_ : Seconds{};
  next_beat_ = now + beat;

  for (auto& [id, peer] : peers_) {
    if (!peer.is_neighbour) continue;
    peer.is_due = true;
    peer.heard = std::min(now, peer.heard + stall);
    if (now - peer.heard > suspect_after) suspect(id, now);
  }
  for (auto& [id, member] : members_) {
    if (member.state != State::suspect) continue;
    member.suspected = std::min(now, member.suspected + stall);
    if (now - member.suspected >= time_to_deny) set_state(member, State::dead, now);
  }
  if (now - members_.at(self_).written >= refresh) publish(self(), now);
  greet_a_lost_host();
}

void Membership::greet_a_lost_host() {
  std::vector<HostId> lost;
  for (const auto& [id, member] : members_) {
    if (member.state == State::dead || member.stamp == 0) lost.push_back(id);
  }
  // On average each lost host is greeted once a beat by the whole grid, not by every member.
  if (random_.below(members_.size() - lost.size()) >= lost.size()) return;
  peers_[random_.pick(lost)] = {.is_due = true};
}

void Membership::leave(Instant now) {
  set_state(members_.at(self_), State::left, now);
  publish(self(), now);
  has_urgent_news_ = true;
}

void Membership::choose_neighbours(Instant now) {
  std::vector<HostId> ring;
  for (const auto& [id, member] : members_) {
    if (id == self_ || (member.stamp != 0 && member.state <= State::suspect)) ring.push_back(id);
  }
  const std::size_t place = std::ranges::find(ring, self_) - ring.begin();
  std::set<HostId> chosen;
  for (std::size_t step = 1; step <= ring.size() / 2; step *= 4) {
    chosen.insert(ring[(place + step) % ring.size()]);
    chosen.insert(ring[(place + ring.size() - step) % ring.size()]);
  }
  for (const HostId& id : chosen) {
    Peer& peer = peers_[id];
    if (peer.is_neighbour) continue;
    peer.heard = now;
    peer.is_due = true;
  }
  for (auto& [id, peer] : peers_) peer.is_neighbour = chosen.contains(id);
}

Message Membership::compose(const HostId& to, Peer& peer, Instant now) {
  Message message{.wants_reply = !peer.has_spoken || now - peer.heard > ask_after,
                  .wants_everything = !peer.has_spoken};
  for (const auto& [id, member] : members_) {
    const bool came_from_there = member.source == to && peer.told != 0;
    if (member.stamp > peer.told && !came_from_there) message.news.push_back(member.view(now));
  }
  peer.told = stamp_;
  return message;
}

std::vector<Outgoing> Membership::poll_outgoing(Instant now) {
  if (std::exchange(ring_is_stale_, false)) choose_neighbours(now);
  const bool urgent = std::exchange(has_urgent_news_, false);
  std::vector<Outgoing> outgoing;
  for (auto& [id, peer] : peers_) {
    const bool due = std::exchange(peer.is_due, false);
    if (!due && !(urgent && peer.is_neighbour)) continue;
    Message message = compose(id, peer, now);
    if (due || !message.news.empty()) outgoing.push_back({id, std::move(message)});
  }
  return outgoing;
}

std::vector<Host> Membership::poll_changes(Instant now) {
  std::vector<Host> changes;
  for (const HostId& id : std::exchange(changed_, {})) changes.push_back(members_.at(id).view(now));
  return changes;
}

std::optional<Host> Membership::find(const HostId& id, Instant now) const {
  const auto member = members_.find(id);
  if (member == members_.end()) return std::nullopt;
  return member->second.view(now);
}

std::vector<Host> Membership::hosts(Instant now) const {
  std::vector<Host> hosts;
  hosts.reserve(members_.size());
  for (const auto& [id, member] : members_) hosts.push_back(member.view(now));
  return directory::one_per_name(std::move(hosts));
}

}  // namespace isobar::gossip

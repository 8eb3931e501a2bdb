// Node: its own record, its timers, and what it sends.
#include "gossip/node.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isobar::gossip {
namespace {

using directory::Host;
using directory::HostRecord;
using directory::State;

constexpr std::size_t second_opinions = 2;
constexpr Seconds timer_slack = 50ms;
constexpr Seconds prompt_delay = 100ms;        // Changes of load that come together leave together.
constexpr Seconds status_gap_per_host = 10ms;  // So that each host hears at most 100 a second.

// Regrouping and passing news on each take time in proportion to the grid. So in a large one the
// first change is acted on at once, and those that follow it in batches.
constexpr std::size_t small_grid = 100;
constexpr Seconds batch_gap_per_host = 250us;
constexpr Seconds longest_batch_gap = 1s;

View view_of_one(const HostRecord& record, Seconds expiry) {
  View view{std::make_shared<Roster>(), expiry};
  view.add(record.id);
  return view;
}

bool has_drifted(const directory::Status& a, const directory::Status& b) {
  return !std::ranges::equal(describe(a), describe(b), [](const auto& x, const auto& y) {
    return std::abs(x.second - y.second) <= 0.02 * std::max(x.second, y.second);
  });
}

}  // namespace

Node::Node(HostRecord self, Instant now, Seed seed, const Settings& settings)
    : Node{view_of_one(self, settings.expiry), 0, now, seed, settings} {
  status_ = self.status;
  publish(std::move(self), Detail::whole, now);
}

Node::Node(View known, HostIndex self, Instant now, Seed seed, const Settings& settings)
    : settings_{settings},
      random_{seed},
      view_{std::move(known)},
      self_{self},
      policy_{make_policy(settings, seed)},
      next_beat_{now},
      last_awake_{now} {
  if (view_[self_].record) status_ = view_[self_].record->status;
  view_[self_].written = now;
}

void Node::configure(const Settings& settings) {
  if (settings == settings_) return;
  policy_ = make_policy(settings, Seed{random_.below(SIZE_MAX)});
  settings_ = settings;
  view_.set_expiry(settings.expiry);
  watch_ = {};
  needs_regrouping_ = true;
}

void Node::on_places(std::shared_ptr<const Places> places) {
  view_.roster().set_places(std::move(places));
  needs_regrouping_ = true;
}

void Node::publish(HostRecord record, Detail changed, Instant now) {
  ++(changed == Detail::whole ? record.revision : record.sequence);
  record.status = status_;
  view_.put(self_, RecordRef{std::make_shared<const HostRecord>(std::move(record))}, changed,
            self_);
  view_[self_].written = now;
  if (changed != Detail::whole) return;
  changed_.insert(self_);
  needs_regrouping_ = has_urgent_news_ = true;
}

void Node::revise(const std::function<void(HostRecord&)>& change, Instant now) {
  HostRecord record = self();
  change(record);
  publish(std::move(record), Detail::whole, now);
}

void Node::on_status(const directory::Status& status, Instant now) {
  status_ = status;
  if (!differs_enough(self().status, status)) return;
  publish(self(), Detail::status, now);
  if (prompt_at_ != Instant::max()) return;
  status_sent_ = std::max(
      now, status_sent_ + std::min<Seconds>(status_gap_per_host * live_count_, settings_.refresh));
  hurry(status_sent_);
}

void Node::hurry(Instant now) {
  if (!neighbours_.empty()) prompt_at_ = std::min<Instant>(prompt_at_, now + prompt_delay);
}

void Node::renew(Instant now) {
  if (has_drifted(self().status, status_)) return publish(self(), Detail::status, now);
  view_[self_].written = now;
  view_.mark(self_, Detail::renewal, self_);
}

void Node::post(const SharedNotice& notice) {
  has_urgent_news_ = view_.put(notice, self_) || has_urgent_news_;
}

void Node::leave(Instant now) {
  view_[self_].state = State::left;
  next_urgent_news_ = now;
  publish(self(), Detail::whole, now);
  // With no neighbours to pass it on, one host is better than none.
  if (!policy_->keeps_neighbours()) obey(policy_->on_timeout(now), now);
}

Message& Node::signal(HostIndex to) {
  drafts_[to].may_be_dropped = false;
  return drafts_[to].message;
}

Message& Node::tell(HostIndex to) {
  drafts_[to].has_news = true;
  return signal(to);
}

void Node::obey(const std::vector<Send>& sends, Instant now) {
  // In a wave the way down only repeats what was renewed on the way up.
  const bool is_passing_on = policy_->keeps_neighbours() && !sends.empty() &&
                             sends.front().cue == Cue::answer &&
                             now - view_[self_].written < settings_.refresh / 2;
  if (!is_passing_on) renew(now);
  for (const Send send : sends) tell(send.to).cue = send.cue;
}

void Node::on_link_lost(const HostId& peer, Instant now) {
  const std::optional<HostIndex> host = view_.find(peer);
  if (!host) return;
  peers_.erase(*host);
  if (view_[*host].state == State::alive && std::ranges::count(neighbours_, *host) > 0)
    watch_.inquire(*host, *view_[*host].record, now);
}

Instant Node::deadline() const {
  Instant first = std::min({policy_->deadline(), watch_.deadline(), prompt_at_, held_until_});
  if (policy_->keeps_neighbours() || !lost_.empty()) first = std::min(first, next_beat_);
  for (const auto& [host, time] : condemned_) first = std::min(first, time);
  return first;
}

// At every input, since one may move the deadline into the past without any stall.
void Node::notice_stall(Instant now) {
  const Seconds stall = now - std::max(deadline(), std::exchange(last_awake_, now));
  if (stall <= timer_slack || !policy_->keeps_neighbours()) return;
  pulse_.on_stall(stall, now);
  watch_.postpone(stall);
  for (auto& [host, time] : condemned_) time += stall;
}

void Node::on_timeout(Instant now) {
  notice_stall(now);
  held_until_ = Instant::max();
  regroup(now);
  if (now >= next_beat_) beat(now);
  act_on(watch_.on_timeout(now), now);
  for (auto next = condemned_.begin(); next != condemned_.end();) {
    const auto [host, time] = *next++;
    if (now >= time) set_state(host, State::dead, now);
  }
  if (now >= policy_->deadline()) obey(policy_->on_timeout(now), now);
  if (now >= prompt_at_) {
    prompt_at_ = Instant::max();
    for (const HostIndex neighbour : neighbours_) {
      drafts_[neighbour].has_news = drafts_[neighbour].message.is_prompt = true;
    }
  }
}

void Node::beat(Instant now) {
  next_beat_ = now + Watch::beat;
  if (const auto watcher = watch_.watcher()) {
    Message& heartbeat = signal(*watcher);
    if (pulse_.wants_ping(now)) {
      heartbeat.is_ping = true;
      pulse_.on_ping(now);
    }
  }
  if (auto record = pulse_.amended(self(), now)) publish(std::move(*record), Detail::whole, now);
  for (const HostIndex neighbour : neighbours_) {
    if (!peers_[neighbour].has_told_us || peers_[neighbour].told == 0) tell(neighbour);
  }
  // On average each lost host is greeted once a beat by the whole grid, not by every member.
  if (random_.below(live_count_) < lost_.size()) {
    const HostIndex host = random_.pick(lost_);
    peers_.erase(host);
    signal(host).wants_everything = true;
  }
}

void Node::act_on(const Watch::Verdicts& verdicts, Instant now) {
  for (const HostIndex host : verdicts.doubted) {
    signal(host).is_ping = true;
    std::set<HostIndex> others{neighbours_.begin(), neighbours_.end()};
    others.insert(watch_.watcher().value_or(host));
    others.erase(host);
    for (const HostIndex other :
         random_.sample<HostIndex>({others.begin(), others.end()}, second_opinions))
      signal(other).doubts.push_back(view_[host].record->id);
  }
  for (const HostIndex host : verdicts.suspected) {
    judge(host, State::suspect, self_, now);
    tell(host);
  }
}

bool Node::take_turn(Instant& next_turn, Instant now) {
  if (now < next_turn) {
    held_until_ = std::min(held_until_, next_turn);
    return false;
  }
  const std::size_t crowd = view_.size() - std::min(view_.size(), small_grid);
  next_turn = now + std::min<Seconds>(batch_gap_per_host * crowd, longest_batch_gap);
  return true;
}

void Node::regroup(Instant now) {
  if (!needs_regrouping_ || !take_turn(next_regrouping_, now)) return;
  needs_regrouping_ = false;
  std::vector<Member> members;
  members.reserve(view_.size());
  lost_.clear();
  for (const Member& seat : view_.roster().by_place()) {
    const Entry& entry = view_[seat.index];
    if (!entry.record || (entry.state == State::left && seat.index != self_)) continue;
    if (entry.state == State::dead || entry.described == 0) lost_.push_back(seat.index);
    Member& member = members.emplace_back(seat);
    member.record = &*entry.record;
    member.is_alive = entry.state == State::alive;
  }
  live_count_ = members.size() - lost_.size();
  const std::size_t self = std::ranges::find(members, self_, &Member::index) - members.begin();
  policy_->on_members(members, self, now);

  // Those that were neighbours hear why they no longer are.
  const std::vector<HostIndex> before = std::exchange(neighbours_, policy_->neighbours());
  for (const HostIndex host : before) drafts_[host].has_news |= view_[host].state <= State::suspect;
  for (const HostIndex host : neighbours_) {
    if (std::ranges::count(before, host) == 0) tell(host).wants_changes = true;
  }
  if (!policy_->keeps_neighbours()) return;
  const std::optional<HostIndex> watcher = watch_.watcher();
  watch_.on_members(members, self, now);
  if (watch_.watcher() == watcher) return;
  pulse_.forget_round_trip();
  next_beat_ = std::min(next_beat_, now);
}

std::vector<Outgoing> Node::poll_outgoing(Instant now) {
  notice_stall(now);
  regroup(now);
  if (has_urgent_news_ && take_turn(next_urgent_news_, now)) {
    has_urgent_news_ = false;
    for (const HostIndex neighbour : neighbours_) drafts_[neighbour].has_news = true;
  }
  std::vector<Outgoing> outgoing;
  for (auto& [host, draft] : std::exchange(drafts_, {})) {
    if (view_[host].is_expelled) continue;
    Peer& peer = peers_[host];
    Message& message = draft.message;
    if (draft.has_news) {
      view_.add_news(message, host, policy_->keeps_neighbours() ? peer.told : 0, now);
      view_.add_notices(message, host, peer.told);
      message.is_everything = peer.told == 0;
      message.wants_everything |= !peer.has_told_us && policy_->keeps_neighbours();
      peer.told = view_.stamp();
    } else if (!peer.knows_us) {
      const Entry& own = view_[self_];
      message.news.push_back(
          {own.record, now - own.written, static_cast<std::uint16_t>(self_), own.state});
    }
    if (draft.may_be_dropped && message.news.empty() && message.notices.empty()) continue;
    peer.knows_us = true;
    outgoing.push_back({view_[host].record->id, std::move(message)});
  }
  return outgoing;
}

std::vector<Host> Node::poll_changes(Instant now) {
  std::vector<Host> changes;
  for (const HostIndex host : std::exchange(changed_, {})) changes.push_back(view_.host(host, now));
  return changes;
}

std::optional<Host> Node::find(const HostId& id, Instant now) const {
  const std::optional<HostIndex> host = view_.find(id);
  return host && !view_[*host].is_expelled ? std::optional{view_.host(*host, now)} : std::nullopt;
}

std::vector<Host> Node::hosts(Instant now) const {
  std::vector<Host> hosts;
  hosts.reserve(view_.size());
  for (HostIndex host = 0; host < view_.size(); ++host) {
    if (!view_[host].record || view_[host].is_expelled) continue;
    hosts.push_back(view_.host(host, now));
    if (host != self_) continue;
    HostRecord fresh = self();
    fresh.status = status_;
    hosts.back() = {std::make_shared<const HostRecord>(std::move(fresh)), view_[host].state, 0s};
  }
  return directory::one_per_name(std::move(hosts));
}

std::vector<std::string> Node::neighbour_names() const {
  std::vector<std::string> names;
  names.reserve(neighbours_.size());
  for (const HostIndex host : neighbours_) names.push_back(view_[host].record->name);
  return names;
}

}  // namespace isobar::gossip

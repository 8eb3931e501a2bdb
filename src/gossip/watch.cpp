#include "gossip/watch.h"

#include <algorithm>

namespace isobar::gossip {
namespace {

// Each of these three, made longer, buys fewer false alarms with slower news.
constexpr Seconds lateness_allowed = 300ms;  // One retransmission.
constexpr Seconds time_to_answer = 400ms;
constexpr Seconds least_time_to_deny = 1300ms;

constexpr Seconds unmeasured_round_trip = 500ms;
constexpr Seconds time_to_connect = 600ms;
constexpr double round_trips_to_connect = 8;  // Through a gateway.
constexpr std::size_t longest_reach = 64;

Seconds delay_of(const directory::HostRecord& record) {
  return (record.round_trip > 0s ? record.round_trip : unmeasured_round_trip) + record.stall;
}

}  // namespace

void Watch::on_members(std::span<const Member> members, std::size_t self, Instant now) {
  const HostIndex watched = behind_.empty() ? members[self].index : behind_.front().index;
  behind_.clear();
  watcher_.reset();
  widest_round_trip_ = {};
  std::map<HostIndex, Case> kept;
  const auto previous = [&](std::size_t at) { return (at == 0 ? members.size() : at) - 1; };
  for (std::size_t at = previous(self); at != self; at = previous(at)) {
    const Member& member = members[at];
    if (!member.is_alive) continue;
    watcher_ = member.index;
    widest_round_trip_ = std::max(widest_round_trip_, member.record->round_trip);
    if (behind_.size() < longest_reach) behind_.push_back({member.index, delay_of(*member.record)});
    // One that has only gone to another watcher owes us nothing.
    const auto found = cases_.find(member.index);
    if (found != cases_.end() &&
        (found->second.is_doubted || member.index != watched || behind_.size() == 1)) {
      kept.insert(*found).first->second.delay = delay_of(*member.record);
    }
  }
  cases_ = std::move(kept);
  // A new ward starts its heartbeats when it hears the same news.
  if (!behind_.empty()) open(behind_.front(), now + lateness_allowed);
}

void Watch::open(Ward ward, Instant now) { cases_.try_emplace(ward.index, Case{now, ward.delay}); }

void Watch::inquire(HostIndex host, const directory::HostRecord& record, Instant now) {
  open({host, delay_of(record)}, now);
}

void Watch::on_heard(HostIndex host, Instant now) {
  if (behind_.empty() || host != behind_.front().index) {
    cases_.erase(host);
    return;
  }
  const Seconds delay = behind_.front().delay;
  cases_[host] = {now + beat + lateness_allowed + delay, delay, false, true};
  reach_ = 1;
}

void Watch::postpone(Seconds stall) {
  for (auto& [host, each] : cases_) each.deadline += stall;
}

Watch::Verdicts Watch::on_timeout(Instant now) {
  Verdicts verdicts;
  for (auto& [host, each] : cases_) {
    if (now < each.deadline) continue;
    (each.is_doubted ? verdicts.suspected : verdicts.doubted).push_back(host);
    each.is_doubted = true;
    each.deadline = now + time_to_answer + 2 * each.delay;
    if (!each.is_acquainted)
      each.deadline += time_to_connect + round_trips_to_connect * widest_round_trip_;
  }
  for (const HostIndex host : verdicts.suspected) cases_.erase(host);
  if (verdicts.suspected.empty()) return verdicts;
  // Hosts often fail together, and those behind a suspect have lost their watcher.
  reach_ = std::min(4 * reach_, longest_reach);
  for (const Ward ward : std::span{behind_}.first(std::min(reach_, behind_.size()))) {
    if (std::ranges::count(verdicts.suspected, ward.index) == 0) open(ward, now);
  }
  return verdicts;
}

Instant Watch::deadline() const {
  Instant first = Instant::max();
  for (const auto& [host, each] : cases_) first = std::min(first, each.deadline);
  return first;
}

Seconds Watch::time_to_deny(const directory::HostRecord& record) const {
  return least_time_to_deny + 3 * delay_of(record) + 2 * widest_round_trip_;
}

}  // namespace isobar::gossip

#include "gossip/view.h"

#include <algorithm>

namespace isobar::gossip {

using directory::State;

std::optional<HostIndex> Roster::find(const HostId& id) const {
  const auto found = indexes_.find(id);
  return found == indexes_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<HostIndex> Roster::add(const HostId& id) {
  if (indexes_.size() >= most_hosts) return find(id);
  return indexes_.try_emplace(id, indexes_.size()).first->second;
}

std::optional<HostIndex> View::find(const HostId& id) const {
  const std::optional<HostIndex> host = roster_->find(id);
  return host && *host < size() && entries_[*host].record ? host : std::nullopt;
}

std::optional<HostIndex> View::add(const HostId& id) {
  const std::optional<HostIndex> host = roster_->add(id);
  if (host && *host >= size()) entries_.resize(*host + 1);
  return host;
}

directory::Host View::host(HostIndex host, Instant now) const {
  const Entry& entry = entries_[host];
  const Seconds age = now - entry.written;
  const bool has_expired = age > expiry_ && entry.described != 0;
  return {entry.record, std::max(entry.state, has_expired ? State::dead : State::alive), age};
}

double View::information_rate(Instant now) const {
  double known = 0;
  double total = 0;
  for (const Entry& entry : entries_) {
    if (!entry.record || entry.state > State::suspect) continue;
    const double resources = std::max(1U, entry.record->status.cpus);
    known += resources * std::max(0.0, 1 - (now - entry.written) / expiry_);
    total += resources;
  }
  return total > 0 ? known / total : 0;
}

void View::mark(HostIndex host, Detail changed, HostIndex source) {
  Entry& entry = entries_[host];
  entry.source = static_cast<std::uint16_t>(source);
  entry.renewed = ++stamp_;
  if (changed >= Detail::status) entry.sensed = stamp_;
  if (changed == Detail::whole) entry.described = stamp_;
}

bool View::is_new(const Notice& notice) const {
  const auto known = notices_.find(notice.key);
  return known == notices_.end() ||
         std::tie(notice.version, notice.bytes) >
             std::tie(known->second.notice->version, known->second.notice->bytes);
}

bool View::put(const SharedNotice& notice, HostIndex source) {
  if (!is_new(*notice)) return false;
  newest_notice_ = ++stamp_;
  notices_[notice->key] = {notice, stamp_, source};
  return true;
}

std::vector<SharedNotice> View::notices() const {
  std::vector<SharedNotice> notices;
  notices.reserve(notices_.size());
  for (const auto& [key, posted] : notices_) notices.push_back(posted.notice);
  return notices;
}

void View::add_news(Message& message, HostIndex peer, Stamp told, Instant now) const {
  for (HostIndex index = 0; index < size(); ++index) {
    const Entry& entry = entries_[index];
    if (entry.described == 0 || entry.renewed <= told || entry.is_expelled) continue;
    if (entry.source == peer && told != 0) continue;
    directory::Host seen = host(index, now);
    if (seen.state != entry.state) continue;  // It has expired.
    if (entry.is_rumoured_dead) seen.state = State::dead;
    const Detail least = entry.sensed > told ? Detail::status : Detail::renewal;
    message.news.push_back({std::move(seen), entry.described > told ? Detail::whole : least});
  }
}

void View::add_notices(Message& message, HostIndex peer, Stamp told) const {
  if (newest_notice_ <= told) return;
  for (const auto& [key, posted] : notices_) {
    if (posted.stamp > told && (posted.source != peer || told == 0))
      message.notices.push_back(posted.notice);
  }
}

}  // namespace isobar::gossip

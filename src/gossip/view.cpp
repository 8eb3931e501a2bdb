#include "gossip/view.h"

#include <algorithm>

namespace isobar::gossip {

using directory::State;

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
  return {entry.record.shared(), std::max(entry.state, has_expired ? State::dead : State::alive),
          age};
}

double View::information_rate(Instant now) const {
  double known = 0;
  double total = 0;
  for (HostIndex host = 0; host < size(); ++host) {
    const Entry& entry = entries_[host];
    if (!entry.record || entry.state > State::suspect) continue;
    const double resources = std::max(1U, entry.record->status.cpus);
    known += resources * freshness(host, now);
    total += resources;
  }
  return total > 0 ? known / total : 0;
}

void View::put(HostIndex host, RecordRef record, Detail changed, HostIndex source) {
  if (changed == Detail::whole) roster_->describe(host, *record);
  entries_[host].record = std::move(record);
  mark(host, changed, source);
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
  constexpr std::size_t many = 64;  // A message that has more is likely to have most.
  std::vector<News>& news = message.news;
  const Seconds expiry = expiry_;
  for (std::uint32_t next = 0; const Entry& entry : entries_) {
    const auto index = static_cast<std::uint16_t>(next++);
    if (entry.renewed <= told || (entry.source == peer && told != 0)) continue;
    if (entry.described == 0 || entry.is_expelled) continue;
    const Seconds age = now - entry.written;
    if (age > expiry && entry.state < State::dead) continue;
    if (news.size() == many) news.reserve(many + size() - index);
    const Detail least = entry.sensed > told ? Detail::status : Detail::renewal;
    news.emplace_back(entry.record, age, index, entry.is_rumoured_dead ? State::dead : entry.state,
                      entry.described > told ? Detail::whole : least);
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

#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/host_set.h"
#include "gossip/roster.h"

namespace isobar::gossip {

/// Orders the changes to one view, so that a peer can be sent just those since the last message.
using Stamp = std::uint32_t;

/// What one host knows of another.
struct Entry {
  RecordRef record;
  Instant written;
  Stamp described = 0;  ///< Zero if it is only remembered, and so not passed on.
  Stamp sensed = 0;
  Stamp renewed = 0;
  std::uint16_t source = 0;  ///< Who told us, and so need not be told.
  directory::State state = directory::State::alive;
  bool is_rumoured_dead : 1 = false;
  bool is_expelled : 1 = false;
};
static_assert(sizeof(Entry) <= 32, "10,000 simulated hosts have to fit in 4 GB");

/// One host's copy of every record and notice.
class View {
 public:
  View(std::shared_ptr<Roster> roster, Seconds expiry)
      : roster_{std::move(roster)}, expiry_{expiry} {}

  void set_expiry(Seconds expiry) { expiry_ = expiry; }
  std::size_t size() const { return entries_.size(); }
  Entry& operator[](HostIndex host) { return entries_[host]; }
  const Entry& operator[](HostIndex host) const { return entries_[host]; }
  /// None unless it has a record.
  std::optional<HostIndex> find(const HostId& id) const;
  /// Makes room for it. None if there is no more.
  std::optional<HostIndex> add(const HostId& id);

  Roster& roster() { return *roster_; }
  /// Replaces its record, and marks that change.
  void put(HostIndex host, RecordRef record, Detail changed, HostIndex source);

  /// A record that has expired counts as dead.
  directory::Host host(HostIndex host, Instant now) const;
  /// The part of the expiry that its record has left. Zero unless it may answer.
  double freshness(HostIndex host, Instant now) const {
    const Entry& entry = entries_[host];
    if (!entry.record || entry.state > directory::State::suspect) return 0;
    return std::max(0.0, 1 - (now - entry.written) / expiry_);
  }
  /// The paper's LIR: the share of the live hosts' processors that it knows of, each weighted by
  /// the time that its record has left.
  double information_rate(Instant now) const;

  Stamp stamp() const { return stamp_; }
  void mark(HostIndex host, Detail changed, HostIndex source) {
    Entry& entry = entries_[host];
    entry.source = static_cast<std::uint16_t>(source);
    entry.renewed = ++stamp_;
    if (changed >= Detail::status) entry.sensed = stamp_;
    if (changed == Detail::whole) entry.described = stamp_;
  }
  /// False if it is not newer than the one that it would replace.
  bool put(const SharedNotice& notice, HostIndex source);
  bool is_new(const Notice& notice) const;
  std::vector<SharedNotice> notices() const;

  /// Adds what `peer` lacks, if it has had everything up to `told`.
  void add_news(Message& message, HostIndex peer, Stamp told, Instant now) const;
  void add_notices(Message& message, HostIndex peer, Stamp told) const;

 private:
  struct Posted {
    SharedNotice notice;
    Stamp stamp = 0;
    HostIndex source = 0;
  };

  std::shared_ptr<Roster> roster_;
  Seconds expiry_;
  std::vector<Entry> entries_;
  std::map<std::string, Posted> notices_;
  Stamp stamp_ = 0;
  Stamp newest_notice_ = 0;
};

}  // namespace isobar::gossip

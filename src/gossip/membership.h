#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/random.h"
#include "directory/host.h"

namespace isobar::gossip {

struct Message {
  std::vector<directory::Host> news;
  bool wants_reply = false;
  bool wants_everything = false;  ///< The sender has no earlier message to build on.
};

struct Outgoing {
  HostId to;
  Message message;
};

/// Keeps one agent's list of hosts, spreads changes to it, and notices hosts that fall silent.
///
/// Hosts stand on a ring in order of id, and each talks to those 1, 4, 16... places either side.
/// A silent neighbour becomes suspect everywhere, and dead unless it denies that in time.
///
/// The driver delivers messages between two hosts in order, and calls on_link_lost() when one may
/// have been dropped. After any input it sends poll_outgoing() and sleeps until deadline().
class Membership {
 public:
  static constexpr std::size_t most_hosts = 65536;

  Membership(directory::HostRecord self, Instant now, Seed seed);

  /// A host known from before a restart or from a join: greeted, but not vouched for to others.
  void remember(const directory::Host& host, Instant now);
  /// A small change waits for the next periodic refresh.
  void on_status(const directory::Status& status, Instant now);
  void on_message(const HostId& from, const Message& message, Instant now);
  void on_link_lost(const HostId& peer, Instant now);
  void on_timeout(Instant now);
  void leave(Instant now);

  Instant deadline() const;
  [[nodiscard]] std::vector<Outgoing> poll_outgoing(Instant now);
  /// Hosts whose state or incarnation changed since the last call.
  [[nodiscard]] std::vector<directory::Host> poll_changes(Instant now);

  const directory::HostRecord& self() const { return *members_.at(self_).record; }
  std::optional<directory::Host> find(const HostId& id, Instant now) const;
  std::vector<directory::Host> hosts(Instant now) const;

 private:
  struct Member {
    std::shared_ptr<const directory::HostRecord> record;
    directory::State state = directory::State::alive;
    Instant written;
    Instant suspected;
    std::uint64_t stamp = 0;  ///< When it last changed, by stamp_; zero if only remembered.
    HostId source;            ///< Who told us, and so need not be told.

    directory::Host view(Instant now) const { return {record, state, now - written}; }
  };

  struct Peer {
    std::uint64_t told = 0;  ///< Has every change up to this stamp.
    Instant heard;
    bool has_spoken = false;
    bool is_neighbour = false;
    bool is_due = false;
  };

  void publish(directory::HostRecord record, Instant now);
  void merge(const directory::Host& news, const HostId& source, Instant now);
  void deny(const directory::Host& news, Instant now);
  void set_state(Member& member, directory::State state, Instant now);
  void spread(Member& member, const HostId& source);
  void suspect(const HostId& id, Instant now);
  void choose_neighbours(Instant now);
  void greet_a_lost_host();
  Message compose(const HostId& to, Peer& peer, Instant now);

  HostId self_;
  directory::Status status_;
  std::map<HostId, Member> members_;
  std::map<HostId, Peer> peers_;
  std::vector<HostId> changed_;
  std::uint64_t stamp_ = 0;
  Instant next_beat_;
  bool ring_is_stale_ = false;
  bool has_urgent_news_ = false;
  Random random_;
};

}  // namespace isobar::gossip

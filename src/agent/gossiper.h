#pragma once

#include <deque>
#include <map>

#include "agent/charter_keeper.h"
#include "agent/map_keeper.h"
#include "client/home.h"

namespace isobar::agent {

/// Drives gossip::Node with sockets and the clock, and stores what it learns.
class Gossiper {
 public:
  Gossiper(Core& core, CharterKeeper& charter, MapKeeper& maps, client::Home home);

  Task<> serve(Stream& stream);
  /// Greets a host that has just joined, and tells the caller whether it can be dialled.
  Task<> serve_introduction(Stream& stream, const wire::Host& newcomer);
  wire::Vitals vitals() const;

 private:
  struct Outlet {
    std::optional<Stream> stream;
    std::deque<std::string> waiting;  // While the stream is being opened.
    Instant last_used;
  };

  Task<> keep_time();
  /// Sends what the node has to say.
  void flush();
  Task<> open_outlet(HostId peer);
  void send(const HostId& peer, const gossip::Message& message);
  void note(const std::vector<directory::Host>& changes);
  void reconnect(const HostId& peer);
  void obey_charter();

  Core& core_;
  CharterKeeper& charter_;
  MapKeeper& maps_;
  client::Home home_;
  std::map<HostId, Outlet> outlets_;
  std::map<HostId, directory::Host> noted_;
  std::uint64_t placed_version_ = 0;
  Instant wakes_at_;
  transport::Event is_due_sooner_;
  Bytes sent_;
  Instant started_ = os::now();
  Announcer::Subscription on_input_;
  Announcer::Subscription on_charter_;
};

}  // namespace isobar::agent

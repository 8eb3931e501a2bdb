#pragma once

#include <deque>
#include <map>

#include "agent/core.h"
#include "agent/map_keeper.h"
#include "client/home.h"

namespace isobar::agent {

/// Drives gossip::Membership with sockets and the clock, and stores what it learns.
class Gossiper {
 public:
  Gossiper(Core& core, MapKeeper& maps, client::Home home);

  Task<> serve(Stream& stream);
  /// Sends what the membership has to say. Call it after every change made to it.
  void flush();

 private:
  struct Outlet {
    std::optional<Stream> stream;
    std::deque<std::string> waiting;  // While the stream is being opened.
    Instant last_used;
  };

  Task<> keep_time();
  Task<> open_outlet(HostId peer);
  void send(const HostId& peer, const gossip::Message& message);
  void note(const std::vector<directory::Host>& changes);

  Core& core_;
  MapKeeper& maps_;
  client::Home home_;
  std::map<HostId, Outlet> outlets_;
  std::map<HostId, directory::State> logged_;
};

}  // namespace isobar::agent

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <queue>
#include <vector>

#include "gossip/node.h"
#include "network/path_set.h"

namespace isobar::sim {

/// Drives the agents' own gossip in virtual time, as their loops and sockets would.
class GossipGrid {
 public:
  /// What becomes of a message: after that long it arrives, or its sender learns of the loss.
  struct Fate {
    Seconds after{};
    bool is_lost = false;
  };
  using Carrier = std::function<Fate(network::Path, const gossip::Message&)>;
  using Deed = std::function<void(gossip::Node&, Instant)>;

  explicit GossipGrid(Carrier carry) : carry_{std::move(carry)} {}

  /// A host that is not running yet.
  HostIndex add(const HostId& id);
  void start(HostIndex host, gossip::Node node);
  /// With no word to anyone.
  void stop(HostIndex host) { hosts_[host].node.reset(); }
  /// It handles nothing for that long.
  void stall(HostIndex host, Seconds time) { hosts_[host].wakes_at = now_ + time; }
  void act(HostIndex host, const Deed& deed);
  void run_until(Instant end);

  Instant now() const { return now_; }
  /// Null unless it is running.
  const gossip::Node* node(HostIndex host) const { return hosts_[host].node.get(); }

  /// Told what each host would store.
  std::function<void(HostIndex observer, const directory::Host&)> on_change;

 private:
  struct Resident {
    HostId id;
    std::unique_ptr<gossip::Node> node;
    Instant timer = Instant::max();
    Instant wakes_at;
    std::vector<std::pair<HostIndex, Instant>> arrivals;  // Of its messages that are under way.
  };
  enum class Kind : std::uint8_t { timer, message, loss };
  struct Event {
    Instant time;
    std::uint64_t turn = 0;  // Among those of one time.
    HostIndex host = 0;
    HostIndex peer = 0;
    std::uint32_t parcel = 0;
    Kind kind = Kind::timer;

    bool operator>(const Event& other) const {
      return time != other.time ? time > other.time : turn > other.turn;
    }
  };
  struct Parcel {
    gossip::Message message;
    Instant sent;
  };

  void schedule(Event event);
  void handle(const Event& event);
  void settle(HostIndex host);
  void send(network::Path path, gossip::Message message);

  Carrier carry_;
  Instant now_{1000s};
  std::vector<Resident> hosts_;
  std::map<HostId, HostIndex> indexes_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::vector<Parcel> parcels_;
  std::vector<std::uint32_t> free_parcels_;
  std::uint64_t turns_ = 0;
};

}  // namespace isobar::sim

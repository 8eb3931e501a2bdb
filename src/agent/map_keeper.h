#pragma once

#include <memory>

#include "agent/core.h"
#include "network/map.h"

namespace isobar::agent {

/// Holds the newest map that this agent has seen.
class MapKeeper {
 public:
  explicit MapKeeper(Core& core);

  /// Null before the first survey.
  std::shared_ptr<const network::Map> current() const { return map_; }
  std::uint64_t version() const { return map_ ? map_->version : 0; }
  const std::string& reply() const { return reply_; }

  Task<> serve_put(Stream& stream, const wire::Map& message);
  /// Fetches the map from a peer that has a newer one.
  void on_peer_version(const HostId& peer, std::uint64_t version);
  /// Makes it the next version, and returns when every host that can be reached has it.
  Task<> publish(network::Map map);

 private:
  void keep(const wire::Map& message);
  /// Keeps and stores the map if it is newer.
  Task<> adopt(wire::Map message);
  Task<> fetch(HostId peer);
  Task<> push(directory::Host host, const wire::Request& request);

  Core& core_;
  std::shared_ptr<const network::Map> map_;
  std::string reply_ = wire::done().SerializeAsString();  // Encoded once, asked for often.
  bool is_fetching_ = false;
};

}  // namespace isobar::agent

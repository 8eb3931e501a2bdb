#pragma once

#include <span>

#include "gossip/membership.h"
#include "network/map.h"
#include "wire/control.pb.h"

// Between the model's values and their messages. Decoding throws Error on what makes no sense.
namespace isobar::wire {

Host encode(const directory::Host& host);
directory::Host decode(const Host& host);

Hosts encode(std::span<const directory::Host> hosts);
std::vector<directory::Host> decode(const Hosts& hosts);

Gossip encode(const gossip::Message& message);
gossip::Message decode(const Gossip& message);

Map encode(const network::Map& map);
network::Map decode(const Map& message);

inline double encode(WallTime time) { return time.time_since_epoch().count(); }
inline WallTime decode_time(double seconds) { return WallTime{Seconds{seconds}}; }

}  // namespace isobar::wire

#pragma once

#include "network/map.h"
#include "wire/control.pb.h"
#include "wire/fields.h"

// Between the map and its message. Decoding throws Error on what makes no sense.
namespace isobar::wire {

Map encode(const network::Map& map);
network::Map decode(const Map& message);

}  // namespace isobar::wire

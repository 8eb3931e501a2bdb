#pragma once

#include <string>

#include "network/map.h"
#include "os/files.h"

namespace isobar::formats {

/// The whole map. load_map() reads it back. The layout says how to draw it.
std::string map_to_json(const network::Map& map, WallTime now, bool with_layout = false);

/// Throws Error, naming the file and the fault, if it is not such a map.
network::Map map_from_json(std::string_view text);
network::Map load_map(const os::path& file);

}  // namespace isobar::formats

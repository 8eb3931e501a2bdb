#pragma once

#include <string>

#include "network/map.h"

namespace isobar::cli {

/// Sites, shared links and hosts' own links, as tables.
std::string map_to_text(const network::Map& map, WallTime now);

/// Outliers and remarks, a line each.
std::string findings(const network::Map& map);

}  // namespace isobar::cli

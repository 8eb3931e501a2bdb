#pragma once

#include <string>

#include "network/map.h"

namespace isobar::cli {

/// The rate of every path; in a large grid, of the paths between sites.
std::string heat_map(const network::Map& map);

}  // namespace isobar::cli

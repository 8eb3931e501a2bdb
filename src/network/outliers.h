#pragma once

#include <string>
#include <vector>

#include "network/map.h"

namespace isobar::network {

/// Hosts that are far slower than the others of their site, each as a sentence.
std::vector<std::string> find_outliers(const Map& map);

}  // namespace isobar::network

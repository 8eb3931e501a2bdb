#pragma once

#include <string>

#include "network/map.h"

// A map in other tools' formats.
namespace isobar::formats {

/// A topology.conf for Slurm's topology/tree plugin.
std::string map_to_slurm(const network::Map& map);

/// A SimGrid platform whose network model is set to share links as `cost` does.
std::string map_to_simgrid(const network::Map& map);

std::string map_to_dot(const network::Map& map);
std::string map_to_svg(const network::Map& map);

/// For XML text and attribute values.
std::string escape_xml(std::string_view text);

}  // namespace isobar::formats

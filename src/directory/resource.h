#pragma once

#include <map>
#include <string>

#include "base/units.h"

namespace isobar::directory {

/// Something that a user or a program has announced on one host. Only that host keeps it.
struct Resource {
  static constexpr std::size_t most_per_host = 10'000;

  std::string name;
  std::string user;
  std::map<std::string, std::string> properties;
  WallTime expires = WallTime::max();
};

struct Found {
  std::string host;
  Resource resource;
};

}  // namespace isobar::directory

#pragma once

#include "broadcast/use.h"

namespace isobar::formats {

struct EndedCopy {
  std::string host;  ///< The one that has recorded it.
  WallTime time;
  Bytes size;
  Seconds actual{};
  std::optional<Seconds> predicted;
};

/// Lists only the links that carry something.
std::string traffic_to_json(const network::Map& map, const broadcast::Use& use);
std::string ended_copies_to_json(std::span<const EndedCopy> copies);

}  // namespace isobar::formats

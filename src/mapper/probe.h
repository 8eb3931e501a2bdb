#pragma once

#include "mapper/testbed.h"

namespace isobar::mapper {

/// All that `isobar probe` finds.
struct ProbeResult {
  Bandwidth bandwidth;
  Seconds round_trip{};
  double loss = 0;
  Bytes sent;
  std::string busy_host;             ///< Whose processor was the limit, if any.
  std::vector<std::string> changes;  ///< What the probe led to on the map.
  std::string via;                   ///< What relays the path, if anything does.
};

struct PathGoodput {
  Bandwidth rate;
  Bytes sent;
  std::optional<HostIndex> busy_host;
};

/// What one TCP stream gets on the path. It sends for longer than a survey does, to be surer.
PathGoodput probe(Testbed& testbed, Path path, Seconds round_trip);

}  // namespace isobar::mapper

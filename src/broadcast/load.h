#pragma once

#include "directory/host.h"
#include "network/cost.h"

namespace isobar::broadcast {

/// A host renews its bookings more often than this.
inline constexpr Seconds booking_lifetime = 30s;

/// What is on the links now.
struct Load {
  std::vector<network::Transfer> booked;      ///< What is left of the copies under way.
  std::vector<network::HostTraffic> traffic;  ///< All else, for each host of the map.
  network::Reserved reserved;
};

Load load_on(const network::Map& map, std::span<const directory::Host> hosts, WallTime now);

/// What should be left of it by now. Nothing once it has expired.
Bytes left_of(const directory::Booking& booking, WallTime now);

/// The costs of transfers that start now, beside the load.
std::vector<network::TransferCost> predict(const network::Map& map,
                                           std::span<const network::Transfer> transfers,
                                           const Load& load);

/// The same, for hops that each relay the earlier hop that ends at their source.
std::vector<network::TransferCost> predict_relayed(const network::Map& map,
                                                   std::span<const network::Transfer> hops,
                                                   const Load& load);

/// The map after a copy that had the path to itself filled it at `rate`. None if that is no news.
std::optional<network::Map> learn_from_copy(network::Map map, network::Path path, Bandwidth rate,
                                            WallTime now);

}  // namespace isobar::broadcast

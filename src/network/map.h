#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "network/path_set.h"

namespace isobar::network {

/// Something whose capacity a set of paths has to share. It stands for the narrowest point that
/// exactly those paths cross, not for a cable.
struct Link {
  std::uint32_t id = 0;  ///< Survives remapping.
  std::string name;
  std::string detail;          ///< Interface or routers, where known.
  bool is_processor = false;   ///< The host's CPU gave out before its network did.
  bool is_per_stream = false;  ///< Each stream gets all of its capacity, as under a policer.
  PathSet paths;
  Bandwidth capacity;              ///< Forecast TCP goodput of all flows together.
  double spread = 0;               ///< Of the capacity, as a fraction, nine times in ten.
  std::vector<Bandwidth> samples;  ///< The latest measurements, oldest first.
  double confidence = 0;           ///< From 0 to 1: how directly `paths` was observed.
  WallTime measured_at;
  Bandwidth background;  ///< Others' traffic while it was measured.

  /// Adds a measurement, and forecasts capacity and spread anew.
  void learn(Bandwidth sample);
};

/// A way into or out of a group that no experiment could fill.
struct Unobserved {
  Cut cut;
  Bandwidth at_least;
};

/// How TCP has been seen to behave, where that is regular. By default flows share links evenly.
struct Habits {
  /// A flow's share is inverse to its round trip, with `added_delay` and the time that `queue`
  /// takes on each of its links.
  bool favours_short_paths = false;
  Seconds added_delay{};
  Bytes queue;
  /// What a flow puts on its way back, as a part of its rate. A full link there holds it up.
  double acknowledgements = 0;
  Bytes window;  ///< The most that one stream keeps in flight. Zero if that was never the limit.
};

struct MapHost {
  std::string name;
  std::string site;
  std::uint32_t anchor = 0;  ///< Its row in Map::anchor_round_trips.
  Seconds to_anchor{};
};

/// The one model of the network. A published map is never changed, only replaced.
struct Map {
  static constexpr std::size_t most_hosts = 16384;

  std::uint64_t version = 0;
  WallTime surveyed_at;
  std::vector<MapHost> hosts;
  std::vector<Link> links;
  std::vector<Unobserved> unobserved;
  /// Round trips are kept among a few anchor hosts, so that the map does not grow as N squared.
  std::vector<std::vector<Seconds>> anchor_round_trips;
  std::vector<Path> measured;  ///< Sorted: paths that carried a probe. The rest are inferred.
  std::vector<std::string> remarks;
  Habits habits;
  PathSet relayed;  ///< Their hosts cannot dial each other, so they lead through a gateway.

  HostSet all() const { return HostSet::first(hosts.size()); }
  Seconds round_trip(Path path) const;
  bool was_measured(Path path) const;
  std::optional<HostIndex> find(std::string_view name) const;
  /// Throws Error if the host is not on the map.
  HostIndex index_of(std::string_view name) const;
  std::vector<std::string> names(const HostSet& set) const;
};

/// Throws Error if a map from a file or a peer contradicts itself.
void check_consistent(const Map& map);

/// The map with exactly these hosts, in this order. Hosts that are new to it cross no link.
Map with_hosts(const Map& map, const std::vector<std::string>& names);

}  // namespace isobar::network

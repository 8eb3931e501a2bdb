#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "network/router.h"

namespace isobar::network {

struct Demand {
  Route route;
  Bandwidth ceiling = Bandwidth::unlimited();
  double weight = 1;
  Route way_back;  ///< Links that only its acknowledgements cross.
  double acknowledgements = 0;
};

/// What a flow of that many streams asks of the map's links, under these habits.
Demand demand_of(const Map& map, const Router& router, const Habits& habits, Path path,
                 Bandwidth ceiling, unsigned streams = 1);

struct Share {
  Bandwidth rate;
  std::optional<LinkIndex> limit;  ///< None if the flow's own ceiling binds.
};

/// Max-min fair rates by progressive filling: all flows speed up in proportion to their weights,
/// and each stops when one of its links is full. TCP comes close to this on average, not at each
/// instant.
class FairSharing {
 public:
  FairSharing(std::span<const Link> links, const std::vector<Demand>& demands);

  void remove(std::size_t flow);
  /// One share per demand; those of removed flows mean nothing.
  const std::vector<Share>& solve();

 private:
  struct Bottleneck {
    double capacity = 0;
    std::optional<LinkIndex> link;
    std::vector<std::uint32_t> flows;
    double spare = 0;
    std::uint32_t rising = 0;
    double pull = 0;  // Of the rising flows together.

    /// The rate, for a weight of one, at which its rising flows would fill it.
    double level() const { return spare / pull; }
  };
  struct Crossing {
    std::uint32_t bottleneck = 0;
    double pull = 0;  // What the flow takes there at a level of one.
  };
  bool is_lowest(const Bottleneck& candidate, const std::vector<bool>& stopped) const;
  void fill(const Bottleneck& full, std::vector<bool>& stopped);

  std::vector<Bottleneck> bottlenecks_;
  std::vector<std::vector<Crossing>> crossed_;  // By flow.
  std::vector<double> weights_;
  std::vector<Share> shares_;
};

}  // namespace isobar::network

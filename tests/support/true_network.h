#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/random.h"
#include "network/cost.h"
#include "sim/topology.h"

namespace isobar::test {

using network::Path;

/// A network as it really is, with fair sharing. It shares no code with the map, so it can judge
/// one.
class TrueNetwork : public sim::Topology {
 public:
  sim::Way known_way(Path path) const {
    if (auto found = way(path)) return std::move(*found);
    throw std::out_of_range{"the network has no such path"};
  }
  std::vector<Wire> route(Path path) const { return known_way(path).wires; }
  Seconds round_trip(Path path) const { return 2 * known_way(path).delay; }
  Bandwidth rate(Path path) const;

  struct Flow {
    Path path;
    Bandwidth pace = Bandwidth::unlimited();
    double weight = 1;
  };
  /// Weighted max-min rates. `queues` gets the wires that hold a flow back.
  std::vector<Bandwidth> share(const std::vector<Flow>& flows,
                               std::vector<Wire>* queues = nullptr) const;
  /// When each transfer ends under fair sharing.
  std::vector<Seconds> finish_times(const std::vector<network::Transfer>& transfers) const;
};

enum class Shape : std::uint8_t { star, wide_star, deep_tree, ring, mesh, half_duplex };

/// Hosts are dealt to the sites in random order, and every rate is drawn at random.
TrueNetwork random_network(Shape shape, std::size_t hosts, std::size_t sites, Random& random);

/// Two to ten transfers of 5 to 50 MB.
std::vector<network::Transfer> random_transfers(std::size_t hosts, Random& random);

}  // namespace isobar::test

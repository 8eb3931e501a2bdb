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
};

struct Share {
  Bandwidth rate;
  std::optional<LinkIndex> limit;  ///< None if the flow's own ceiling binds.
};

/// Max-min fair rates by progressive filling: all flows speed up together, and each stops when
/// one of its links is full. TCP comes close to this on average, not at each instant.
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

    /// The rate at which its rising flows would fill it.
    double level() const { return spare / rising; }
  };
  bool is_lowest(const Bottleneck& candidate, const std::vector<bool>& stopped) const;
  void fill(const Bottleneck& full, std::vector<bool>& stopped);

  std::vector<Bottleneck> bottlenecks_;
  std::vector<std::vector<std::uint32_t>> crossed_;  // By flow.
  std::vector<Share> shares_;
};

}  // namespace isobar::network

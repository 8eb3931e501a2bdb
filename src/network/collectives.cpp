#include "network/collectives.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "network/layout.h"

namespace isobar::network {
namespace {

constexpr std::size_t most_transfers = 1'000'000;

/// Depth first, starting with the groups that hold `root`.
void visit(const Group& group, HostIndex root, std::vector<HostIndex>& order) {
  if (group.children.empty()) std::ranges::copy(group.hosts.list(), std::back_inserter(order));
  for (const bool holds_root : {true, false}) {
    for (const Group& child : group.children) {
      if (child.hosts.contains(root) == holds_root) visit(child, root, order);
    }
  }
}

}  // namespace

std::vector<Transfer> broadcast_chain(const Map& map, HostIndex root, const HostSet& receivers,
                                      Bytes size) {
  std::vector<HostIndex> order;
  visit(group_tree(map), root, order);
  std::vector<Transfer> hops;
  HostIndex relay = root;
  for (const HostIndex host : order) {
    if (host == root || !receivers.contains(host)) continue;
    hops.push_back({{relay, host}, size});
    relay = host;
  }
  return hops;
}

std::vector<TransferCost> predict_chain(const Map& map, std::span<const Transfer> hops,
                                        std::span<const HostTraffic> traffic) {
  std::vector<TransferCost> costs = predict(map, hops, traffic);
  for (std::size_t i = 1; i < costs.size(); ++i) {
    TransferCost relayed = costs[i - 1];
    const Seconds one_way = map.round_trip(hops[i].path) / 2;
    relayed.duration += one_way;
    relayed.low += one_way;
    relayed.high += one_way;
    if (relayed.duration > costs[i].duration) costs[i] = relayed;
  }
  return costs;
}

std::vector<Transfer> exchange(const HostSet& senders, const HostSet& receivers, Bytes size) {
  if (senders.size() * receivers.size() > most_transfers) {
    throw Error{ErrorCode::bad_input, fmt::format("that makes over {} transfers", most_transfers),
                "name fewer hosts"};
  }
  std::vector<Transfer> transfers;
  const std::vector<HostIndex> destinations = receivers.list();
  for (const HostIndex from : senders.list()) {
    for (const HostIndex to : destinations) {
      if (from != to) transfers.push_back({{from, to}, size});
    }
  }
  return transfers;
}

}  // namespace isobar::network

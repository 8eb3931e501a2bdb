#include "network/collectives.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "network/layout.h"

namespace isobar::network {
namespace {

constexpr std::size_t most_transfers = 1'000'000;

/// Depth first, starting with the groups that hold `root`. Those that send slowest come last, where
/// they have least to pass on.
void visit(const Group& group, HostIndex root, std::span<const Bandwidth> sending,
           std::vector<HostIndex>& order) {
  const auto speed = [&](HostIndex host) { return sending[host].bits_per_second; };
  if (group.children.empty()) {
    std::vector<HostIndex> hosts = group.hosts.list();
    std::ranges::stable_sort(hosts, std::greater{}, speed);
    order.insert(order.end(), hosts.begin(), hosts.end());
  }
  std::vector<std::pair<std::pair<bool, double>, const Group*>> children;
  for (const Group& child : group.children) {
    const double fastest = speed(std::ranges::max(child.hosts.list(), {}, speed));
    children.push_back({{child.hosts.contains(root), fastest}, &child});
  }
  std::ranges::stable_sort(children, std::greater{}, [](const auto& child) { return child.first; });
  for (const auto& child : children) visit(*child.second, root, sending, order);
}

}  // namespace

std::vector<Transfer> broadcast_chain(const Map& map, HostIndex root, const HostSet& receivers,
                                      Bytes size) {
  std::vector<HostIndex> order;
  const Router router{map};
  std::vector<Bandwidth> sending(map.hosts.size(), Bandwidth::unlimited());
  for (HostIndex host = 0; host < sending.size(); ++host) {
    if (host != root) sending[host] = router.rate({host, root});
  }
  visit(group_tree(map), root, sending, order);
  std::vector<Transfer> hops;
  HostIndex relay = root;
  for (const HostIndex host : order) {
    if (host == root || !receivers.contains(host)) continue;
    hops.push_back({{relay, host}, size});
    relay = host;
  }
  return hops;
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

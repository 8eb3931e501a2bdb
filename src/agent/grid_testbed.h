#pragma once

#include <map>
#include <set>

#include "agent/party.h"
#include "mapper/testbed.h"

namespace isobar::agent {

/// Runs the mapper's experiments on the agents of a party. It lives on a worker thread, and
/// blocks on the control loop for each round of orders.
class GridTestbed final : public mapper::Testbed {
 public:
  /// The first `host_count` members take part. With `plain_tcp`, flows get the system's own
  /// congestion control.
  GridTestbed(transport::Loop& loop, Party& party, std::size_t host_count, bool plain_tcp);

  std::vector<mapper::Observation> run(std::span<const mapper::Experiment> experiments) override;
  std::vector<std::optional<Seconds>> round_trips(std::span<const network::Path> paths) override;
  std::vector<std::vector<std::string>> routers(std::span<const network::Path> paths) override;

  /// As run() does, with `examine` in each order. The hosts' own reports are left in `reports`.
  std::vector<mapper::Observation> run_with(std::span<const mapper::Experiment> experiments,
                                            const std::string& examine, Party::Reports& reports);
  /// For orders of other kinds. One that loads anything for up to `patience` is `heavy`.
  Party::Reports ask(const Party::Orders& orders, Seconds patience, bool is_heavy);
  /// For the paths that have not been met: 4 or 6.
  void use_ip_version(std::uint32_t version) { ip_version_ = version; }
  /// What relays a path that has been met; empty if nothing does.
  std::string via(network::Path path) { return ways_[path].via(); }
  /// It meets one host of each private network, and takes its neighbours to be like it.
  network::PathSet relayed_paths(const HostSet& hosts);

 private:
  struct Clock {
    Seconds offset{};
    Seconds round_trip = Seconds::max();
    Instant read_at;
  };
  struct Plan;

  Party::Reports exchange(const Party::Orders& orders, Seconds patience);
  void cover(Seconds length);
  void throw_if_lost();
  void meet(std::span<const network::Path> paths);
  void prepare(std::span<const mapper::Experiment> experiments);
  void read_clocks(const std::set<HostIndex>& hosts, bool even_if_fresh);
  Plan plan(const mapper::Experiment& experiment, Party::Orders& orders);
  mapper::Observation observe(const mapper::Experiment& experiment, const Plan& plan,
                              Party::Reports& reports);

  transport::Loop& loop_;
  Party& party_;
  bool plain_tcp_;
  std::uint32_t ip_version_ = 0;
  std::vector<Clock> clocks_;
  std::map<network::Path, std::optional<Seconds>> met_;
  std::map<network::Path, wire::Way> ways_;
  std::set<HostIndex> reported_lost_;
  Instant drained_at_;
};

}  // namespace isobar::agent

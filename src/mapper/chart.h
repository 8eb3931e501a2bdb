#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "mapper/outcome.h"
#include "network/router.h"

namespace isobar::mapper {

/// How a link's paths came to be known.
enum class Evidence : std::uint8_t {
  assumed,  ///< The flows that filled it had one host in common, so it is taken to be that host's.
  rates,    ///< Paths were sorted by the sum of rates.
  delay,    ///< Paths were sorted by the queue that they met.
};

/// The map while it is being drawn, and what it predicts of a trial.
class Chart {
 public:
  Chart(network::Map map, WallTime now);

  const network::Map& map() const { return map_; }
  const HostSet& hosts() const { return hosts_; }
  const network::Router& router() const;
  const std::vector<HostSet>& sites() const;
  const HostSet& site_of(HostIndex host) const;
  bool is_tree() const;
  const network::Link* find(const network::Cut& cut) const;

  /// Records that `filled` saturated a link with these paths.
  void add(network::PathSet paths, Evidence evidence, const Outcome& filled);
  void add_sample(network::LinkIndex link, Bandwidth sample);
  /// Records that the link still carries its capacity.
  void confirm(network::LinkIndex link) { map_.links[link].measured_at = now_; }
  void remove(network::LinkIndex link);
  void drop_host(HostIndex host);
  /// Drops hosts' own links whose flows other links turn out to explain. Returns how many.
  std::size_t retract_assumptions();
  /// Notes the paths as measured, and widens any link that carried more than its capacity.
  void take_note(const Outcome& outcome);
  /// The ids of links whose capacity has come into doubt since the last call.
  std::set<std::uint32_t> take_doubts() { return std::exchange(doubted_, {}); }
  /// For changes that the methods above do not cover.
  network::Map& edit();

  /// Flows that should just fail to fill every known link, so that any queue is news.
  std::vector<Flow> paced(const std::vector<Path>& paths,
                          std::optional<network::LinkIndex> ignored = {}) const;
  /// The flows that fell short though no known link was full, on their way or on the way back,
  /// slowest first.
  std::vector<std::size_t> unexplained(const Outcome& outcome,
                                       std::optional<network::LinkIndex> ignored = {}) const;

  /// A host whose flows took much of what its processor is known to manage.
  std::optional<HostIndex> strained_processor(const Outcome& outcome) const;

 private:
  /// As fractions of a link's capacity.
  struct Use {
    double data = 0;
    double acknowledgements = 0;

    double total() const { return data + acknowledgements; }
  };

  network::Route route(Path path, std::optional<network::LinkIndex> ignored) const;
  network::Route way_back(Path path) const;
  std::map<network::LinkIndex, Use> uses(const std::vector<Flow>& flows,
                                         const std::vector<Bandwidth>& rates) const;

  network::Map map_;
  HostSet hosts_;
  WallTime now_;
  std::uint32_t last_id_ = 0;
  std::map<std::uint32_t, Outcome> assumptions_;  // By link id.
  std::set<std::uint32_t> doubted_;
  mutable std::optional<network::Router> router_;
  mutable std::vector<HostSet> sites_;
};

}  // namespace isobar::mapper

#include "mapper/audits.h"

#include <algorithm>
#include <functional>

#include "base/statistics.h"
#include "mapper/discovery.h"
#include "mapper/load.h"
#include "network/layout.h"

namespace isobar::mapper {
namespace {

using network::Direction;
using network::PathSet;

constexpr Seconds far_round_trip = 10ms;
constexpr std::size_t most_edge_flows = 64;
constexpr std::size_t most_pair_flows = 4;
constexpr std::size_t pairs_per_site = 3;  // On a tree, where the other audits cover the rest.
constexpr std::size_t most_pairs = 5000;

}  // namespace

bool Auditor::audit(const std::vector<Path>& paths) {
  if (paths.empty()) return false;
  const Outcome outcome = challenge(bench_, paths);
  if (outcome.busy_host) most_flows_ = std::max<std::size_t>(1, paths.size() / 2);
  return explain(bench_, outcome);
}

bool Auditor::audit_edge(const network::Cut& cut) {
  const Chart& chart = bench_.chart;
  // A shortfall that could not be traced gets another try, with other flows.
  for (int attempt = 0; attempt < 3; ++attempt) {
    Load load{chart};
    load.fill(sample_paths(PathSet::of(cut, chart.hosts()), 4 * most_edge_flows, bench_.random),
              std::min(most_edge_flows, most_flows_));
    const Outcome outcome = challenge(bench_, load.paths());
    if (explain(bench_, outcome)) return true;
    cleared_edges_[{cut.side, cut.direction}] = sum(outcome.rates);
    if (outcome.busy_host || chart.unexplained(outcome).empty()) break;
  }
  return false;
}

bool Auditor::audit_site_edges() {
  const Chart& chart = bench_.chart;
  bool changed = false;
  for (const HostSet& site : std::vector{chart.sites()}) {
    for (const Direction direction : {Direction::out, Direction::in}) {
      const network::Cut cut{site, direction};
      if (site.size() == 1 || site == chart.hosts() || chart.find(cut) != nullptr) continue;
      if (cleared_edges_.contains({site, direction})) continue;
      changed = audit_edge(cut) || changed;
    }
  }
  return changed;
}

bool Auditor::audit_site_pairs() {
  const Chart& chart = bench_.chart;
  const std::vector<HostSet> sites = chart.sites();
  const bool is_tree = chart.is_tree();
  struct Pair {
    std::pair<HostSet, HostSet> sites;
    std::vector<Path> paths;
  };
  std::vector<Pair> waiting;
  const std::size_t shifts = is_tree ? pairs_per_site : most_pairs / sites.size();
  for (std::size_t shift = 1; shift < sites.size() && shift <= shifts; ++shift) {
    for (std::size_t from = 0; from < sites.size(); ++from) {
      std::pair ends{sites[from], sites[(from + shift) % sites.size()]};
      if (cleared_pairs_.contains(ends)) continue;
      Load alone{chart};
      alone.fill(sample_paths({{{ends.first, ends.second}}}, 4 * most_pair_flows, bench_.random),
                 std::min(most_pair_flows, most_flows_));
      waiting.push_back({std::move(ends), alone.paths()});
    }
  }
  bool changed = false;
  while (!waiting.empty() && !bench_.experimenter.is_weary()) {
    // Pairs go together as long as each still gets all that it would get alone.
    Load together{chart};
    std::vector<std::pair<HostSet, HostSet>> tried;
    std::erase_if(waiting, [&](const Pair& pair) {
      if (together.paths().size() >= most_flows_ || !together.total().is_limited()) return false;
      const auto fits = [&](Path path) {
        return together.room_for(path) >= chart.router().rate(path) * 0.99;
      };
      if (!std::ranges::all_of(pair.paths, fits)) return false;
      for (const Path path : pair.paths) together.add(path);
      tried.push_back(pair.sites);
      return true;
    });
    if (audit(together.paths())) {
      changed = true;
    } else {
      cleared_pairs_.insert(tried.begin(), tried.end());
    }
  }
  return changed;
}

std::vector<Path> Auditor::random_pairs(const HostSet& hosts, bool both_ways) {
  const std::vector<HostIndex> order = bench_.random.shuffled(hosts.list());
  std::vector<Path> paths;
  for (std::size_t i = both_ways ? 0 : 1; i < order.size() && paths.size() < most_flows_;
       i += both_ways ? 1 : 2) {
    paths.push_back({order[i], order[(i + order.size() - 1) % order.size()]});
  }
  return paths;
}

bool Auditor::audit_at_random() {
  const Chart& chart = bench_.chart;
  // There is more to miss where few links are known, and where rates alone traced a mesh.
  int passes = chart.sites().size() < 3 ? 5 : 3;
  if (!chart.is_tree() && !bench_.experimenter.hears()) passes = 12;
  if (chart.hosts().size() == 2) passes = 1;
  for (int pass = 0; pass < passes; ++pass) {
    std::vector<Path> paths = random_pairs(chart.hosts(), true);
    // Far flows take long to get going, and local ones, which have their own audit, would send all
    // the while.
    const auto is_far = [&](Path path) { return chart.map().round_trip(path) > far_round_trip; };
    if (std::ranges::any_of(paths, is_far)) std::erase_if(paths, std::not_fn(is_far));
    if (audit(paths)) return true;
  }
  for (int pass = 0; pass < 2 && chart.sites().size() > 1; ++pass) {
    std::vector<Path> paths;
    for (const HostSet& site : chart.sites()) {
      if (site.size() >= 4)
        std::ranges::copy(random_pairs(site, site.size() > 8), std::back_inserter(paths));
    }
    if (audit(bench_.random.sample(std::move(paths), most_flows_))) return true;
  }
  return false;
}

bool Auditor::find_more() {
  if (bench_.experimenter.is_weary()) return false;
  // Tracing by rates is dear, and in a mesh random pairs soonest meet the links that matter most.
  if (!bench_.chart.is_tree() && !bench_.experimenter.hears())
    return audit_at_random() || audit_site_edges() || audit_site_pairs();
  return audit_site_edges() || audit_site_pairs() || audit_at_random();
}

std::vector<network::Unobserved> Auditor::unobserved() const {
  std::vector<network::Unobserved> gaps;
  for (const HostSet& site : bench_.chart.sites()) {
    for (const Direction direction : {Direction::out, Direction::in}) {
      const auto cleared = cleared_edges_.find({site, direction});
      if (cleared != cleared_edges_.end() && bench_.chart.find({site, direction}) == nullptr) {
        gaps.push_back({{site, direction}, cleared->second});
      }
    }
  }
  return gaps;
}

}  // namespace isobar::mapper

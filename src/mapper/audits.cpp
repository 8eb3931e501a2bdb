#include "mapper/audits.h"

#include <algorithm>

#include "base/statistics.h"
#include "mapper/discovery.h"
#include "mapper/load.h"
#include "network/layout.h"

namespace isobar::mapper {
namespace {

using network::Direction;
using network::PathSet;

constexpr std::size_t most_edge_flows = 64;
constexpr std::size_t most_pair_flows = 4;
constexpr std::size_t pairs_per_site = 8;  // On a tree; any other network has all pairs tried.

}  // namespace

bool Auditor::audit(const std::vector<Path>& paths) {
  if (paths.empty()) return false;
  const Outcome outcome = challenge(bench_, paths);
  if (outcome.busy_host) most_flows_ = std::max<std::size_t>(1, paths.size() / 2);
  return explain(bench_, outcome);
}

bool Auditor::audit_site_edges() {
  const Chart& chart = bench_.chart;
  bool changed = false;
  for (const HostSet& site : std::vector{chart.sites()}) {
    for (const Direction direction : {Direction::out, Direction::in}) {
      const network::Cut cut{site, direction};
      if (site.size() == 1 || site == chart.hosts() || chart.find(cut) != nullptr) continue;
      if (cleared_edges_.contains({site, direction})) continue;
      Load load{chart};
      load.fill(sample_paths(PathSet::of(cut, chart.hosts()), 4 * most_edge_flows, bench_.random),
                std::min(most_edge_flows, most_flows_));
      const Outcome outcome = challenge(bench_, load.paths());
      if (explain(bench_, outcome)) {
        changed = true;
      } else {
        cleared_edges_[{site, direction}] = sum(outcome.rates);
      }
    }
  }
  return changed;
}

bool Auditor::audit_site_pairs() {
  const Chart& chart = bench_.chart;
  const std::vector<HostSet> sites = chart.sites();
  const bool is_tree = std::ranges::all_of(chart.map().links, [&](const network::Link& link) {
    return link.paths.as_cut(chart.hosts()).has_value();
  });
  std::vector<std::pair<HostSet, HostSet>> waiting;
  for (std::size_t shift = 1; shift < sites.size() && (!is_tree || shift <= pairs_per_site); ++shift) {
    for (std::size_t from = 0; from < sites.size(); ++from) {
      std::pair pair{sites[from], sites[(from + shift) % sites.size()]};
      if (!cleared_pairs_.contains(pair)) waiting.push_back(std::move(pair));
    }
  }
  bool changed = false;
  while (!waiting.empty()) {
    // Pairs go together as long as each still gets all that it would get alone.
    Load together{chart};
    std::vector<std::pair<HostSet, HostSet>> tried;
    std::erase_if(waiting, [&](const auto& pair) {
      if (together.paths().size() >= most_flows_ || !together.total().is_limited()) return false;
      Load alone{chart};
      alone.fill(sample_paths({{{pair.first, pair.second}}}, 4 * most_pair_flows, bench_.random),
                 std::min(most_pair_flows, most_flows_));
      const auto fits = [&](Path path) { return together.room_for(path) >= chart.router().rate(path) * 0.99; };
      if (!std::ranges::all_of(alone.paths(), fits)) return false;
      for (const Path path : alone.paths()) together.add(path);
      tried.push_back(pair);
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
  for (std::size_t i = both_ways ? 0 : 1; i < order.size() && paths.size() < most_flows_; i += both_ways ? 1 : 2) {
    paths.push_back({order[i], order[(i + order.size() - 1) % order.size()]});
  }
  return paths;
}

bool Auditor::audit_at_random() {
  const Chart& chart = bench_.chart;
  // The fewer links are known, the more there is to miss.
  const int passes = chart.hosts().size() == 2 ? 1 : (chart.sites().size() < 3 ? 5 : 3);
  for (int pass = 0; pass < passes; ++pass) {
    if (audit(random_pairs(chart.hosts(), true))) return true;
  }
  for (int pass = 0; pass < 2 && chart.sites().size() > 1; ++pass) {
    std::vector<Path> paths;
    for (const HostSet& site : chart.sites()) {
      if (site.size() >= 4) std::ranges::copy(random_pairs(site, site.size() > 8), std::back_inserter(paths));
    }
    if (audit(bench_.random.sample(std::move(paths), most_flows_))) return true;
  }
  return false;
}

bool Auditor::find_more() { return audit_site_edges() || audit_site_pairs() || audit_at_random(); }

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

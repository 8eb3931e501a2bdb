#pragma once

#include <map>
#include <set>

#include "mapper/workbench.h"

namespace isobar::mapper {

/// Looks for links that the chart lacks, by running loads that it says must fit.
class Auditor {
 public:
  explicit Auditor(Workbench bench) : bench_{bench} {}

  /// Stops at the first kind of audit that changes the chart, and says whether one did.
  bool find_more();
  /// Tries to fill the way out of and into each site that has no link there.
  bool audit_site_edges();
  /// The ways into and out of sites that nothing could fill.
  std::vector<network::Unobserved> unobserved() const;

 private:
  bool audit(const std::vector<Path>& paths);
  bool audit_edge(const network::Cut& cut);
  bool audit_site_pairs();
  bool audit_at_random();
  std::vector<Path> random_pairs(const HostSet& hosts, bool both_ways);

  Workbench bench_;
  std::map<std::pair<HostSet, network::Direction>, Bandwidth> cleared_edges_;
  std::set<std::pair<HostSet, HostSet>> cleared_pairs_;
  std::size_t most_flows_ = 4096;
};

}  // namespace isobar::mapper

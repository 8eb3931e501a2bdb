#pragma once

#include <deque>

#include "mapper/oracle.h"

namespace isobar::mapper {

/// A path crosses the link if a flow on it takes from the filler what it gets. Only sums are
/// compared, since TCP splits a link unevenly. Paths are tested in groups, which grow while
/// answers come easily.
class RateOracle final : public Oracle {
 public:
  /// Every flow of `filler` must cross the link.
  RateOracle(Workbench bench, const Outcome& filler);

  void ask(const std::vector<Path>& paths) override;
  bool is_cheap() const override { return false; }

 private:
  void diversify();
  bool may_adopt() const;
  /// Keeps the last flow of the outcome, which crosses the link, as part of the filler.
  void adopt(const Outcome& outcome);
  Outcome run_with(const std::vector<Path>& probes);
  std::vector<Path> next_group(std::deque<Path>& waiting) const;
  /// Returns the probes that it leaves open.
  std::vector<Path> test(const std::vector<Path>& probes);
  void resolve(const std::vector<Path>& probes);
  Bandwidth capacity() const;

  Workbench bench_;
  std::size_t group_size_ = 2;
};

}  // namespace isobar::mapper

#pragma once

#include "mapper/oracle.h"

namespace isobar::mapper {

/// A path crosses the link if its one-way delay rises along with the filler's. This needs a queue
/// that all flows share, and no other link full at the same time.
class DelayOracle final : public Oracle {
 public:
  /// `filler` must have met a queue.
  DelayOracle(Workbench bench, const Outcome& filler);

  void ask(const std::vector<Path>& paths) override;
  bool is_cheap() const override { return true; }

 private:
  void record(const Outcome& outcome);

  Workbench bench_;
  std::vector<Outcome> fills_;
};

}  // namespace isobar::mapper

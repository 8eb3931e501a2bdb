#pragma once

#include "agent/farm/context.h"
#include "directory/selector.h"
#include "os/processor_time.h"

namespace isobar::agent {

/// Tells when the host's owner wants it back, by the rule that the owner gave.
class Manners {
 public:
  explicit Manners(Core& core) : core_{core}, rule_{core.policy.limits.yield_when} {}

  /// Call it about every second. It changes its mind only when the rule has done so twice running.
  bool is_owner_back();

 private:
  bool rule_holds();

  Core& core_;
  directory::Selector rule_;
  std::optional<os::ProcessorUse> before_;
  bool held_last_time_ = false;
  bool is_back_ = false;
};

}  // namespace isobar::agent

#include "agent/farm/manners.h"

#include <fmt/format.h>

#include "directory/directory.h"

namespace isobar::agent {

bool Manners::rule_holds() {
  const os::ProcessorUse use = os::processor_use();
  const os::ProcessorTicks ticks = use.usable - before_.value_or(use).usable;
  before_ = use;
  const directory::Directory alone{
      {core_.host(core_.self().id)}, core_.charter, {}, os::wall_now()};
  directory::Properties properties = alone.properties(alone.hosts().front());
  // Tasks are niced, and the kernel's time may be on their behalf.
  const double owners = ticks.busy() - ticks.niced - ticks.kernel - ticks.stolen;
  properties["owner_load"] = {
      fmt::format("{}", std::max(0.0, use.usable_count * owners / std::max(1.0, ticks.total)))};
  return rule_.matches(properties);
}

bool Manners::is_owner_back() {
  if (core_.policy.limits.yield_when.empty()) return false;
  const bool is_first = !before_;
  const bool holds = rule_holds();
  if (std::exchange(held_last_time_, holds) == holds || is_first) is_back_ = holds;
  return is_back_;
}

}  // namespace isobar::agent

#pragma once

#include <cstdint>
#include <string_view>

namespace isobar::jobs {

/// When a farm gives up the tasks that it has not run.
struct Halt {
  /// The numbers are stored: append, never reorder.
  enum class Trigger : std::uint8_t { never, failure, success, either };

  Trigger trigger = Trigger::never;
  double amount = 1;
  bool is_percentage = false;
  bool is_at_once = false;  ///< It kills those that are running, too.

  /// Reads `now,fail=1`, `soon,success=20%` and the like. Throws Error on anything else.
  static Halt parse(std::string_view text);
  std::uint64_t count(std::uint64_t tasks) const;
};

std::uint64_t count_towards(Halt::Trigger trigger, std::uint64_t successes, std::uint64_t failures);

}  // namespace isobar::jobs

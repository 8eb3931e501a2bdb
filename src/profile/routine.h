#pragma once

#include <functional>

#include "base/units.h"
#include "profile/curve.h"

// Larger routines, made of profiled commands and of messages between hosts.
namespace isobar::profile {

struct Computation {
  std::string profile;
  Sizes sizes;
  std::string host;
};

struct Message {
  std::string from;
  std::string to;
  Bytes size;
};

/// Its steps follow one another, `repeats` times over.
struct Routine {
  /// All of it starts together, and it ends when the last part does.
  struct Step {
    std::vector<Computation> computations;
    std::vector<Message> messages;
    std::vector<Routine> routines;
  };
  std::vector<Step> steps;
  std::uint64_t repeats = 1;
};

/// Reads `4 * (a:b:8MB; dgemm(500)@a,b | sort(1GB)@c)`; see docs/profiles.md. Throws Error, with
/// the place, on a faulty one.
Routine parse_routine(std::string_view text);

/// What the parts cost. Each may throw.
struct Prices {
  /// On a host that is idle.
  std::function<Seconds(const Computation&)> computation;
  /// The share of a core that each of that many new processes gets.
  std::function<double(const std::string& host, std::size_t processes)> share;
  /// Until the last of them has arrived.
  std::function<Seconds(std::span<const Message>)> messages;
};

/// Along the longest way through a routine.
struct RoutineCost {
  Seconds computing{};
  Seconds communicating{};

  Seconds total() const { return computing + communicating; }
};

/// The computations and messages of one step compete for cores and links. Routines inside it are
/// priced as if each were alone.
RoutineCost cost_of(const Routine& routine, const Prices& prices);

}  // namespace isobar::profile

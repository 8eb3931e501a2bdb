#pragma once

#include "isobar/calls.h"

// What a caller and a service say to each other.
namespace isobar::runtime {

/// Then come the inputs, and the arguments.
struct CallTerms {
  Seconds work{};
  std::uint32_t inputs = 0;
  std::uint32_t keeps_result = 0;
};

struct Quote {
  std::uint64_t calls = 0;  ///< Waiting or running.
  std::uint64_t threads = 0;
  Seconds work{};   ///< What is left of those calls, as their callers declared it.
  double pace = 0;  ///< The time that it has taken for a second of work. Zero if it has had none.
};

/// Only if `user`, too, may read it.
Buffer fetch_for(Core& core, const Kept& result, const std::string& user);

}  // namespace isobar::runtime

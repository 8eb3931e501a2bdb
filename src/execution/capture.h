#pragma once

#include <stop_token>

#include "execution/process.h"

namespace isobar::execution {

struct Captured {
  std::optional<int> status;  ///< As a shell would give it. None if it had to be ended.
  std::string output;
  std::string errors;

  /// How it failed, to follow its name.
  std::string failure() const;
};

struct CaptureLimits {
  Seconds time{};
  std::size_t text = 4096;  ///< Not much more than this is kept of each stream.
  bool ends_when_full = false;
};

/// Runs a program with no input, and then ends whatever it has left behind. Blocks.
Captured capture(Launch launch, const CaptureLimits& limits, const std::stop_token& stop = {});

}  // namespace isobar::execution

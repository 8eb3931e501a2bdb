#pragma once

#include <algorithm>
#include <span>

#include <poll.h>

#include "os/machine.h"

namespace isobar::os {

/// Sleeps until one of the descriptors is ready or the deadline passes.
inline void poll_until(std::span<pollfd> descriptors, Instant deadline) {
  const auto wait =
      std::chrono::ceil<std::chrono::nanoseconds>(std::max(deadline - now(), Seconds{}));
  const timespec timeout{wait / 1s, (wait % 1s).count()};
  ::ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
}

}  // namespace isobar::os

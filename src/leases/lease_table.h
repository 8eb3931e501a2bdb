#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"

namespace isobar::leases {

/// One arbiter's record of who may load which hosts and links. A lease that is not renewed runs
/// out, so a dead holder blocks nobody.
class LeaseTable {
 public:
  using Holder = std::uint64_t;

  /// Takes or renews all of `resources` until `until`, or none. Returns the first that is held by
  /// another.
  [[nodiscard]] std::optional<std::string> acquire(std::span<const std::string> resources,
                                                   Holder holder, Instant until, Instant now);
  void release(Holder holder);

 private:
  struct Lease {
    Holder holder;
    Instant until;
  };
  std::map<std::string, Lease> leases_;
};

}  // namespace isobar::leases

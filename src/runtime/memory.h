#pragma once

#include "runtime/core.h"

namespace isobar::runtime {

/// The entity of a block, and of a result that a service keeps.
class Memory : public Entity {
 public:
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  explicit Memory(Bytes size) : bytes(size.count) {}
  /// A get may name a user after its extent, on whose behalf it is. Both then need the right.
  void on_request(const CallPtr& call, Buffer body) override;

  std::vector<std::byte> bytes;
  bool can_be_discarded = false;
};

}  // namespace isobar::runtime

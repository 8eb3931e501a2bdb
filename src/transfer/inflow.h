#pragma once

#include "transfer/station.h"

struct ZSTD_DCtx_s;

namespace isobar::transfer {

/// A receiver's stream of blocks, each of which it passes on to its children first.
class Inflow {
 public:
  explicit Inflow(Station& station);

  /// Sealed. Both calls throw Error on a seal that does not hold.
  wire::Offer next_offer();
  /// Hands over each block up to the chapter's seal. Another thread reads ahead meanwhile, so that
  /// decrypting and writing overlap.
  void read_chapter(const std::function<void(Block::Kind, std::string_view)>& take);

 private:
  struct Slot {
    Block::Kind kind = Block::Kind::offer;
    std::string_view bytes;
    std::exception_ptr failure;
    std::string received = std::string(Block::largest, '\0');
    std::string unpacked;
  };
  static constexpr std::size_t slot_count = 4;

  void read(Slot& slot);
  void check_seal(Block::Kind kind, std::string_view seal);

  Station& station_;
  std::optional<transport::Key> key_;
  Digest digest_{station_.strength()};
  std::shared_ptr<ZSTD_DCtx_s> context_;
  std::array<Slot, slot_count> slots_;
};

}  // namespace isobar::transfer

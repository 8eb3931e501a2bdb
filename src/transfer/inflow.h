#pragma once

#include "transfer/station.h"

struct ZSTD_DCtx_s;

namespace isobar::transfer {

/// A receiver's stream of blocks, each of which it passes on to its children first.
class Inflow {
 public:
  explicit Inflow(Station& station);

  /// The bytes last until the next call. Throws Error on a seal that does not hold.
  std::pair<Block::Kind, std::string_view> next();
  /// Sealed.
  wire::Offer next_offer();

 private:
  void check_seal(Block::Kind kind, std::string_view seal);

  Station& station_;
  std::optional<transport::Key> key_;
  Digest digest_{station_.strength()};
  std::shared_ptr<ZSTD_DCtx_s> context_;
  std::string received_ = std::string(Block::largest, '\0');
  std::string unpacked_;
};

}  // namespace isobar::transfer

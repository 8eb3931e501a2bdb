#pragma once

#include "transfer/station.h"

struct ZSTD_CCtx_s;

namespace isobar::transfer {

/// Compresses with the time that would be spent waiting for the network, so it never holds a copy
/// back. It tries less and less often while the data does not shrink.
class Packer {
 public:
  Packer();
  void on_waited(Seconds time);
  /// Empty if the bytes should go as they are. Valid until the next call.
  std::string_view pack(std::string_view plain);

 private:
  std::shared_ptr<ZSTD_CCtx_s> context_;
  std::string packed_;
  Seconds credit_ = 5ms;
  int pause_ = 0;
  int blocks_to_skip_ = 0;
};

/// The sender's stream of blocks, to each of its children.
class Outflow {
 public:
  explicit Outflow(Station& station);

  void send_offer(const wire::Offer& offer);
  /// Where the bytes of the next record go. Never empty.
  std::span<char> room();
  /// Its bytes are in room() already.
  void add(const Record& record);
  void seal(Block::Kind kind);

 private:
  void flush();
  void send(Block::Kind kind, std::string_view plain);

  Station& station_;
  std::optional<transport::Key> key_;
  Digest digest_{station_.strength()};
  Packer packer_;
  std::string records_;
  std::size_t used_ = 0;
  Seconds waited_{};
};

}  // namespace isobar::transfer

#pragma once

#include <span>

#include "transport/channel.h"

namespace isobar::transfer {

/// One TLS connection of a copy, for a thread that may block. Failures throw Error, with
/// ErrorCode::unreachable.
class Lane {
 public:
  static constexpr std::size_t buffer_size = 256 << 10;

  Lane() = default;
  /// Takes over a channel that has shaken hands.
  explicit Lane(transport::Channel& channel);

  void write(std::string_view bytes);
  void flush();
  void read(std::span<char> buffer);
  /// From any thread: makes every call fail.
  void interrupt() const;
  /// So that what a sender has called off does not go on loading the path.
  void drop_unsent_on_close() const;
  Seconds waited() const { return waited_; }

 private:
  void wait_for(short events);
  void wait_after(int result);

  os::Fd socket_;
  std::shared_ptr<SSL> tls_;
  Seconds waited_{};
};

Error broken_copy();

}  // namespace isobar::transfer

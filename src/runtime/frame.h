#pragma once

#include <bit>
#include <functional>
#include <optional>

#include "isobar/message.h"

// What operons say to each other, on any carrier. Numbers are little-endian.
namespace isobar::runtime {

static_assert(std::endian::native == std::endian::little);

enum class Verb : std::uint32_t {  // NOLINT(performance-enum-size): no padding travels.
  offer,    ///< First on each connection. The body is the address of a UCX worker, or empty.
  goodbye,  ///< Last from an operon that ends in good order.
  message,
  credit,   ///< Resource `from` has given up `tag` bytes.
  shut,     ///< Resource `from` takes no more without being asked again.
  request,  ///< `from` is its ticket, and `tag` an Op.
  cancel,
  reply,    ///< `to` is the ticket.
  failure,  ///< The same, with an ErrorCode as the tag.
};

enum class Op : std::uint8_t {
  open,   ///< May messages be sent?
  watch,  ///< It is never answered, so it fails when the resource ends.
  take,
  size,
  get,
  put,
  discard,
  join,
  leave,
  members,
  enrol,
  announce,
  fetch,
  release,
  quote,
  call,
  out,
  in,
  rd,
};

/// With 8 bytes of body, it fits the cache line that UCX's own header begins.
struct Header {
  Verb verb = Verb::offer;
  std::uint32_t to = 0;
  std::uint32_t from = 0;
  std::uint32_t tag = 0;
};

/// Keeps bytes as they are for as long as a carrier needs them.
using Keeper = std::shared_ptr<const void>;
using FrameSink = std::function<void(const Header&, Buffer)>;

/// Carries frames to one peer, in order. It never blocks, and throws Error once it is broken.
class Carrier {
 public:
  virtual ~Carrier() = default;
  /// With no keeper, it copies what it cannot send at once.
  virtual void send(const Header& header, Data body, Keeper keeper) = 0;
};

/// The parts, end to end.
Buffer pack(std::initializer_list<Data> parts);

/// Reads a body from the front. Throws Error at its end.
class Unpacker {
 public:
  explicit Unpacker(Buffer body) : body_{std::move(body)} {}

  Buffer take(std::size_t size) {
    Buffer part = body_.slice(used_, size);
    used_ += size;
    return part;
  }
  template <Plain T>
  T take() {
    return take(sizeof(T)).as<T>();
  }
  Buffer rest() { return take(body_.size() - used_); }
  bool is_done() const { return used_ == body_.size(); }

 private:
  Buffer body_;
  std::size_t used_ = 0;
};

Error garbled_frame();
/// Throws Error above `largest_message`.
void check_size(Bytes size);

inline void throw_if(const std::optional<Error>& failure) {
  if (failure) throw Error{*failure};
}

}  // namespace isobar::runtime

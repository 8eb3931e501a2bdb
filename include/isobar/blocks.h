#pragma once

#include "isobar/context.h"

namespace isobar::runtime {

/// Memory, zero at first, that others get from and put into while this program does other things.
/// As between threads, order their accesses and yours with messages or barriers.
class Block : public Resource {
 public:
  Block(Context& context, Bytes size, const Listing& listing = {});

  std::span<std::byte> bytes() const;
  template <Plain T>
  std::span<T> as_row() const {
    return {reinterpret_cast<T*>(bytes().data()), bytes().size() / sizeof(T)};
  }
};

/// One or more blocks anywhere, end to end, as one memory. An access that reaches outside it is
/// refused before a byte moves.
class Gather {
 public:
  Gather(Context& context, std::vector<Address> blocks);

  Bytes size() const { return {starts_.back()}; }
  void get(Bytes offset, std::span<std::byte> into) const;
  /// Returns once the bytes are in place.
  void put(Bytes offset, Data data) const;

  /// Of a memory that is a row of T.
  template <Plain T>
  T at(std::size_t index) const {
    T value;
    get({std::min<std::uint64_t>(index, size().count) * sizeof value},
        std::as_writable_bytes(std::span{&value, 1}));
    return value;
  }

 private:
  struct Piece;
  std::vector<Piece> pieces_of(Bytes offset, std::size_t size) const;

  std::shared_ptr<Core> core_;
  std::vector<Address> blocks_;
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace isobar::runtime

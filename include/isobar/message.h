#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace isobar::runtime {

inline constexpr Seconds forever{std::numeric_limits<double>::infinity()};
inline constexpr Bytes largest_message{1 << 30};
/// How much one operon may have sent to one resource that has not taken it yet.
inline constexpr Bytes window{4 << 20};

// NOLINTNEXTLINE(performance-enum-size): an Address has no padding.
// NOLINTNEXTLINE(performance-enum-size): an Address travels, so it has no padding.
enum class Kind : std::uint32_t { none, operon, task, mailbox, domain, block, service, space };

/// Names a resource anywhere in the grid. It is a plain value, which a message can carry.
struct Address {
  std::array<char, 16> host{};
  std::array<char, 16> operon{};
  std::uint32_t number = 0;
  Kind kind = Kind::none;

  auto operator<=>(const Address&) const = default;
};

/// What is sent as its own bytes, so both ends need the same layout.
template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

// NOLINTBEGIN(google-explicit-constructor): like std::span, it is meant to convert.
/// A view of bytes: of a text, a plain value, or a row of plain values.
class Data : public std::span<const std::byte> {
 public:
  Data() = default;
  Data(const char* text) : Data{std::string_view{text}} {}
  template <std::ranges::contiguous_range Row>
    requires Plain<std::ranges::range_value_t<Row>>
  Data(const Row& row)
      : span{std::as_bytes(std::span{std::ranges::data(row), std::ranges::size(row)})} {}
  template <Plain T>
    requires(!std::ranges::range<T>)
  Data(const T& value) : span{std::as_bytes(std::span{&value, 1})} {}
};
// NOLINTEND(google-explicit-constructor)

/// Bytes from a pool, to which they return. Copies share them until one is written to.
class Buffer {
 public:
  Buffer() = default;
  /// Of no particular content. Throws Error above `largest_message`.
  explicit Buffer(Bytes size);
  static Buffer of(Data data);

  std::size_t size() const { return size_; }
  const std::byte* data() const { return bytes_.get(); }
  const std::byte* begin() const { return data(); }
  const std::byte* end() const { return data() + size_; }
  std::span<std::byte> writable();
  /// Throws Error if that reaches outside.
  Buffer slice(std::size_t offset, std::size_t size) const;

  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size_}; }
  /// These two throw Error if the size does not fit the type.
  template <Plain T>
  T as() const {
    T value;
    copy_to(&value, sizeof value);
    return value;
  }
  template <Plain T>
  std::vector<T> as_row() const {
    std::vector<T> row(size_ / sizeof(T));
    copy_to(row.data(), row.size() * sizeof(T));
    return row;
  }

 private:
  void copy_to(void* place, std::size_t size) const;

  std::shared_ptr<std::byte> bytes_;
  std::size_t size_ = 0;
};

using Tag = std::uint32_t;
/// Of the message that Mailbox::watch() brings. No program can send it.
inline constexpr Tag end_notice = 0xffff'ffff;

struct Message {
  Address from;
  Tag tag = 0;
  Buffer body;
};

}  // namespace isobar::runtime

#include <atomic>
#include <bit>
#include <mutex>

#include <fmt/format.h>

#include "runtime/frame.h"

namespace isobar::runtime {
namespace {

// Below this malloc is a pool already. Above it, fresh pages cost more than the copy into them.
constexpr std::size_t smallest_pooled = 16 << 10;
constexpr std::size_t largest_pooled = 64 << 20;
constexpr std::size_t most_idle_bytes = 128 << 20;
constexpr std::align_val_t page_alignment{4096};

/// The last to come back goes out first, while it is still in the processor's cache.
class BufferPool {
 public:
  std::byte* take(std::size_t capacity) {
    const std::scoped_lock lock{mutex_};
    std::vector<std::byte*>& idle = idle_[std::bit_width(capacity)];
    if (idle.empty()) return static_cast<std::byte*>(operator new(capacity, page_alignment));
    std::byte* const bytes = idle.back();
    idle.pop_back();
    idle_bytes_ -= capacity;
    return bytes;
  }

  void give_back(std::byte* bytes, std::size_t capacity) {
    const std::scoped_lock lock{mutex_};
    if (idle_bytes_ + capacity > most_idle_bytes) return operator delete(bytes, page_alignment);
    idle_[std::bit_width(capacity)].push_back(bytes);
    idle_bytes_ += capacity;
  }

 private:
  std::mutex mutex_;
  std::array<std::vector<std::byte*>, std::bit_width(largest_pooled) + 1> idle_;
  std::size_t idle_bytes_ = 0;
};

std::shared_ptr<std::byte> allocate(std::size_t size) {
  if (size < smallest_pooled || size > largest_pooled) {
    auto bytes = std::make_shared_for_overwrite<std::byte[]>(size);
    std::byte* const first = bytes.get();
    return {std::move(bytes), first};
  }
  static auto* const pool = new BufferPool;  // Buffers may outlast main().
  const std::size_t capacity = std::bit_ceil(size);
  return {pool->take(capacity), [capacity](std::byte* bytes) { pool->give_back(bytes, capacity); }};
}

}  // namespace

void check_size(Bytes size) {
  if (size <= largest_message) return;
  throw Error{ErrorCode::bad_input, fmt::format("{} is more than a message holds", to_string(size)),
              "send at most 1 GiB at a time"};
}

Buffer::Buffer(Bytes size) : size_{size.count} {
  check_size(size);
  if (size_ > 0) bytes_ = allocate(size_);
}

Buffer Buffer::of(Data data) {
  Buffer buffer{Bytes{data.size()}};
  if (!data.empty()) std::memcpy(buffer.bytes_.get(), data.data(), data.size());
  return buffer;
}

std::span<std::byte> Buffer::writable() {
  // A copy that is dropped again orders this after the last read of any other holder.
  if (std::shared_ptr{bytes_}.use_count() > 2) *this = of(*this);
  return {bytes_.get(), size_};
}

Buffer Buffer::slice(std::size_t offset, std::size_t size) const {
  if (offset > size_ || size > size_ - offset) {
    throw Error{ErrorCode::bad_input,
                fmt::format("{} bytes from {} reach outside a buffer of {}", size, offset, size_),
                "check what was sent"};
  }
  Buffer part;
  part.bytes_ = {bytes_, bytes_.get() + offset};
  part.size_ = size;
  return part;
}

void Buffer::copy_to(void* place, std::size_t size) const {
  if (size != size_) {
    throw Error{ErrorCode::bad_input, fmt::format("{} bytes do not fit that type", size_),
                "read a message as the type that was sent"};
  }
  if (size > 0) std::memcpy(place, data(), size);
}

}  // namespace isobar::runtime

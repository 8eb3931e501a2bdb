#pragma once

#include <bit>
#include <vector>

#include "transfer/lane.h"
#include "wire/transfer.pb.h"

namespace isobar::transfer {

static_assert(std::endian::native == std::endian::little, "headers are sent as they lie in memory");

template <class Header>
std::string_view bytes_of(const Header& header) {
  static_assert(std::has_unique_object_representations_v<Header>);
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

/// The unit that is compressed, relayed and dealt out to lanes.
struct Block {
  static constexpr std::size_t largest = 256 << 10;

  /// A seal vouches for all that came before it, and says what to do with that.
  // NOLINTNEXTLINE(performance-enum-size): a smaller one would leave padding.
  enum class Kind : std::uint32_t { offer, records, seal_offer, seal_files, seal_chapter };

  Kind kind = Kind::offer;
  std::uint32_t size = 0;
  std::uint32_t packed_size = 0;  ///< Zero if it is not compressed.

  bool is_seal() const { return kind >= Kind::seal_offer; }
  std::uint32_t sent_size() const { return packed_size > 0 ? packed_size : size; }
};

/// The connections between two ends. Blocks go down, each naming the lane of the next, and answers
/// come up. Lanes that compete for a narrow link only lose packets, so more are used only once the
/// windows of those in use run out.
class Hop {
 public:
  explicit Hop(std::vector<Lane> lanes = {}, Seconds round_trip = {})
      : lanes_{std::move(lanes)}, round_trip_{round_trip} {}

  void send(const Block& block, std::string_view payload);
  /// `buffer` holds the largest block.
  Block receive(std::span<char> buffer);
  void send_answer(const wire::Wants& wants);
  wire::Wants receive_answer();

  const std::vector<Lane>& lanes() const { return lanes_; }
  std::size_t lanes_in_use() const { return in_use_; }
  Seconds waited() const;

 private:
  void widen_if_needed(Bytes sent);

  std::vector<Lane> lanes_;
  Seconds round_trip_;
  std::size_t in_use_ = 1;
  std::uint8_t turn_ = 0;
  Instant counted_since_ = os::now();
  Bytes counted_;
};

/// Enough to fill the path within the window that an untuned kernel gives each.
std::size_t lanes_for(Bandwidth rate, Seconds round_trip);
inline constexpr std::size_t most_lanes = 16;

}  // namespace isobar::transfer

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
  enum class Kind : std::uint32_t { offer, records, seal_offer, seal_files, seal_chapter };

  Kind kind = Kind::offer;
  std::uint32_t size = 0;
  std::uint32_t packed_size = 0;  ///< Zero if it is not compressed.

  bool is_seal() const { return kind >= Kind::seal_offer; }
  std::uint32_t sent_size() const { return packed_size > 0 ? packed_size : size; }
};

/// The connections between two ends. Blocks go down, on each lane in turn, and answers come up.
class Hop {
 public:
  explicit Hop(std::vector<Lane> lanes = {}) : lanes_{std::move(lanes)} {}

  void send(const Block& block, std::string_view payload);
  /// `buffer` holds the largest block.
  Block receive(std::span<char> buffer);
  void send_answer(const wire::Wants& wants);
  wire::Wants receive_answer();

  const std::vector<Lane>& lanes() const { return lanes_; }
  Seconds waited() const;

 private:
  Lane& next_lane() { return lanes_[turn_++ % lanes_.size()]; }

  std::vector<Lane> lanes_;
  std::size_t turn_ = 0;
};

/// Enough to fill the path within the window that an untuned kernel gives each.
std::size_t lanes_for(Bandwidth rate, Seconds round_trip);
inline constexpr std::size_t most_lanes = 16;

}  // namespace isobar::transfer

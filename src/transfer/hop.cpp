#include "transfer/hop.h"

#include <cmath>

#include "wire/messages.h"

namespace isobar::transfer {
namespace {

constexpr std::uint32_t largest_answer = 32 << 20;
constexpr Bytes window_per_lane{1'500'000};
constexpr int round_trips_per_count = 8;

template <class Header>
Header read_header(Lane& lane) {
  Header header{};
  lane.read({reinterpret_cast<char*>(&header), sizeof header});
  return header;
}

}  // namespace

void Hop::send(const Block& block, std::string_view payload) {
  Lane& lane = lanes_[turn_];
  widen_if_needed({payload.size()});
  turn_ = static_cast<std::uint8_t>((turn_ + 1) % in_use_);
  lane.write(std::string{bytes_of(block)} + static_cast<char>(turn_));
  lane.write(payload);
  lane.flush();
}

void Hop::widen_if_needed(Bytes sent) {
  counted_ += sent;
  const Seconds time = os::now() - counted_since_;
  if (time < round_trips_per_count * round_trip_) return;
  if (lanes_for(counted_ / time, round_trip_) > in_use_)
    in_use_ = std::min(2 * in_use_, lanes_.size());
  counted_since_ += time;
  counted_ = {};
}

Block Hop::receive(std::span<char> buffer) {
  Lane& lane = lanes_[turn_];
  const auto block = read_header<Block>(lane);
  turn_ = read_header<std::uint8_t>(lane);
  in_use_ = std::max<std::size_t>(in_use_, turn_ + 1);
  wire::expect(turn_ < lanes_.size() && block.kind <= Block::Kind::seal_chapter &&
               std::max(block.size, block.packed_size) <= buffer.size());
  lane.read(buffer.first(block.sent_size()));
  return block;
}

void Hop::send_answer(const wire::Wants& wants) {
  const std::string bytes = wants.SerializeAsString();
  const auto size = static_cast<std::uint32_t>(bytes.size());
  lanes_.front().write(bytes_of(size));
  lanes_.front().write(bytes);
  lanes_.front().flush();
}

wire::Wants Hop::receive_answer() {
  const auto size = read_header<std::uint32_t>(lanes_.front());
  wire::expect(size <= largest_answer);
  std::string bytes(size, '\0');
  lanes_.front().read(bytes);
  return wire::parse<wire::Wants>(bytes);
}

Seconds Hop::waited() const {
  Seconds total{};
  for (const Lane& lane : lanes_) total += lane.waited();
  return total;
}

std::size_t lanes_for(Bandwidth rate, Seconds round_trip) {
  const double needed = rate.bits_per_second * round_trip.count() / window_per_lane.bits();
  return needed > 1 ? static_cast<std::size_t>(std::min<double>(std::ceil(needed), most_lanes)) : 1;
}

}  // namespace isobar::transfer

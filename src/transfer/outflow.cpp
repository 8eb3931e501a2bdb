#include "transfer/outflow.h"

#include <cstring>

#include <zstd.h>

namespace isobar::transfer {
namespace {

constexpr Seconds most_packing_credit = 50ms;
constexpr int longest_packing_pause = 64;
constexpr std::size_t least_packed_block = 512;
// Each relay holds a block until it has all of it, which adds up along a chain.
constexpr std::size_t relayed_block = 32 << 10;
constexpr std::size_t smallest_block = 4 << 10;

Bandwidth limit_of(const Station& station) {
  const Bandwidth limit{station.order.sending().limit_bps()};
  return limit > Bandwidth{} ? limit : Bandwidth::unlimited();
}

std::size_t block_size_for(const Station& station) {
  const std::size_t size = station.is_relayed() ? relayed_block : Block::largest;
  const double limit = std::min(limit_of(station).bits_per_second, station.pace_bps.load());
  return static_cast<std::size_t>(std::clamp<double>(limit / 8 * limit_grain.count(),
                                                     smallest_block, static_cast<double>(size)));
}

}  // namespace

Packer::Packer() : context_{ZSTD_createCCtx(), ZSTD_freeCCtx}, packed_(Block::largest, '\0') {
  if (!context_) throw std::bad_alloc{};
}

void Packer::on_waited(Seconds time) { credit_ = std::min(credit_ + time, most_packing_credit); }

std::string_view Packer::pack(std::string_view plain) {
  if (credit_ <= 0s || plain.size() < least_packed_block || blocks_to_skip_-- > 0) return {};
  const Instant start = os::now();
  const std::size_t size = ZSTD_compressCCtx(context_.get(), packed_.data(), packed_.size(),
                                             plain.data(), plain.size(), 1);
  credit_ -= os::now() - start;
  const bool has_shrunk = ZSTD_isError(size) == 0 && size < plain.size() - plain.size() / 16;
  pause_ = has_shrunk ? 0 : std::min(2 * pause_ + 1, longest_packing_pause);
  blocks_to_skip_ = pause_;
  return {packed_.data(), has_shrunk ? size : 0};
}

Outflow::Outflow(Station& station) : station_{station}, records_(block_size_for(station), '\0') {
  if (station.is_relayed()) key_ = transport::Key::from_secret(station.order.seal_key());
}

void Outflow::send_offer(const wire::Offer& offer) {
  const std::string bytes = offer.SerializeAsString();
  for (std::size_t start = 0; start < bytes.size(); start += Block::largest)
    send(Block::Kind::offer, std::string_view{bytes}.substr(start, Block::largest));
  seal(Block::Kind::seal_offer);
}

std::span<char> Outflow::room() {
  if (used_ + sizeof(Record) >= records_.size()) flush();
  return std::span{records_}.subspan(used_ + sizeof(Record));
}

void Outflow::add(const Record& record) {
  std::memcpy(room().data() - sizeof record, &record, sizeof record);
  used_ += sizeof record + record.size;
}

void Outflow::flush() {
  if (used_ > 0) send(Block::Kind::records, {records_.data(), std::exchange(used_, 0)});
}

void Outflow::seal(Block::Kind kind) {
  flush();
  digest_.add(bytes_of(kind));
  const std::string digest = digest_.take();
  send(kind, key_ ? key_->sign(digest) : digest);
  digest_.add(digest);  // So that no sealed part can be left out.
}

void Outflow::send(Block::Kind kind, std::string_view plain) {
  const std::string_view packed = packer_.pack(plain);
  const Block block{kind, static_cast<std::uint32_t>(plain.size()),
                    static_cast<std::uint32_t>(packed.size())};
  Seconds waited{};
  for (Hop& child : station_.children) {
    const Seconds before = child.waited();
    child.send(block, packed.empty() ? plain : packed);
    waited += child.waited() - before;
  }
  if (!block.is_seal()) {
    digest_.add(bytes_of(block));
    digest_.add(plain);
  }
  waited_ += waited;
  const Bandwidth limit_each = limit_of(station_) * (1.0 / station_.children.size());
  packer_.on_waited(waited + station_.keep_to(limit_each, {block.sent_size()}));
  if (kind == Block::Kind::records) station_.count_block(block, waited_);
}

}  // namespace isobar::transfer

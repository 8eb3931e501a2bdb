#include "transfer/inflow.h"

#include <zstd.h>

#include "wire/messages.h"

namespace isobar::transfer {

Inflow::Inflow(Station& station) : station_{station}, context_{ZSTD_createDCtx(), ZSTD_freeDCtx} {
  if (!context_) throw std::bad_alloc{};
  if (station.is_relayed()) key_ = transport::Key::from_public(station.order.seal_key());
}

std::pair<Block::Kind, std::string_view> Inflow::next() {
  station_.check_not_stopped();
  const Block block = station_.parent.receive(received_);
  std::string_view bytes{received_.data(), block.sent_size()};
  for (Hop& child : station_.children) child.send(block, bytes);
  if (block.packed_size > 0) {
    unpacked_.resize(block.size);
    wire::expect(ZSTD_decompressDCtx(context_.get(), unpacked_.data(), unpacked_.size(),
                                     bytes.data(), bytes.size()) == block.size);
    bytes = unpacked_;
  }
  if (block.is_seal()) {
    check_seal(block.kind, bytes);
  } else {
    digest_.add(bytes_of(block));
    digest_.add(bytes);
  }
  if (block.kind == Block::Kind::records) station_.count_block(block, station_.parent.waited());
  return {block.kind, bytes};
}

void Inflow::check_seal(Block::Kind kind, std::string_view seal) {
  digest_.add(bytes_of(kind));
  const std::string digest = digest_.take();
  digest_.add(digest);
  if (key_ ? key_->has_signed(digest, seal) : digest == seal) return;
  throw Error{ErrorCode::protocol, "what arrived is not what the source sent, and was not kept",
              "run the command again; if it recurs, check the hosts on the way and their memory"};
}

wire::Offer Inflow::next_offer() {
  std::string bytes;
  while (true) {
    const auto [kind, part] = next();
    if (kind == Block::Kind::seal_offer) break;
    wire::expect(kind == Block::Kind::offer && bytes.size() < 2 * most_chapter_bytes);
    bytes += part;
  }
  auto offer = wire::parse<wire::Offer>(bytes);
  wire::expect(offer.entries_size() <= most_chapter_entries);
  return offer;
}

}  // namespace isobar::transfer

#include "transfer/inflow.h"

#include <thread>

#include <zstd.h>

#include "wire/messages.h"

namespace isobar::transfer {

Inflow::Inflow(Station& station) : station_{station}, context_{ZSTD_createDCtx(), ZSTD_freeDCtx} {
  if (!context_) throw std::bad_alloc{};
  if (station.is_relayed()) key_ = transport::Key::from_public(station.order.seal_key());
}

void Inflow::read(Slot& slot) {
  station_.check_not_stopped();
  const Block block = station_.parent.receive(slot.received);
  std::string_view bytes{slot.received.data(), block.sent_size()};
  for (Hop& child : station_.children) child.send(block, bytes);
  if (!station_.children.empty()) station_.keep_to(Bandwidth::unlimited(), {bytes.size()});
  if (block.packed_size > 0) {
    slot.unpacked.resize(block.size);
    wire::expect(ZSTD_decompressDCtx(context_.get(), slot.unpacked.data(), slot.unpacked.size(),
                                     bytes.data(), bytes.size()) == block.size);
    bytes = slot.unpacked;
  }
  if (block.is_seal()) {
    check_seal(block.kind, bytes);
  } else {
    digest_.add(bytes_of(block));
    digest_.add(bytes);
  }
  if (block.kind == Block::Kind::records) station_.count_block(block, station_.parent.waited());
  slot.kind = block.kind;
  slot.bytes = bytes;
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
    Slot& slot = slots_.front();
    read(slot);
    if (slot.kind == Block::Kind::seal_offer) break;
    wire::expect(slot.kind == Block::Kind::offer && bytes.size() < 2 * most_chapter_bytes);
    bytes += slot.bytes;
  }
  auto offer = wire::parse<wire::Offer>(bytes);
  wire::expect(offer.entries_size() <= most_chapter_entries);
  return offer;
}

void Inflow::read_chapter(const std::function<void(Block::Kind, std::string_view)>& take) {
  std::mutex mutex;
  std::condition_variable_any changed;
  std::size_t filled = 0;
  std::size_t taken = 0;
  const auto wait_until = [&](const std::stop_token& stop, const auto& holds) {
    std::unique_lock lock{mutex};
    return changed.wait(lock, stop, holds);
  };
  const auto advance = [&](std::size_t& count) {
    std::unique_lock lock{mutex};
    ++count;
    lock.unlock();
    changed.notify_one();
  };
  const std::jthread reader{[&](const std::stop_token& stop) {
    for (bool is_last = false;
         !is_last && wait_until(stop, [&] { return filled < taken + slot_count; });) {
      Slot& slot = slots_[filled % slot_count];
      try {
        read(slot);
      } catch (...) {
        slot.failure = std::current_exception();
      }
      is_last = slot.failure || slot.kind == Block::Kind::seal_chapter;
      advance(filled);
    }
  }};
  try {
    for (bool is_last = false; !is_last; advance(taken)) {
      wait_until(std::stop_token{}, [&] { return taken < filled; });
      const Slot& slot = slots_[taken % slot_count];
      if (slot.failure) std::rethrow_exception(slot.failure);
      take(slot.kind, slot.bytes);
      is_last = slot.kind == Block::Kind::seal_chapter;
    }
  } catch (...) {
    station_.interrupt();
    throw;
  }
}

}  // namespace isobar::transfer

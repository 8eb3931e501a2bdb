#include "transfer/station.h"

#include <cstring>

#include "wire/messages.h"

namespace isobar::transfer {

std::pair<Record, std::string_view> take_record(std::string_view& records) {
  Record record;
  wire::expect(records.size() >= sizeof record);
  std::memcpy(&record, records.data(), sizeof record);
  const std::string_view bytes = records.substr(sizeof record, record.size);
  wire::expect(bytes.size() == record.size);
  records.remove_prefix(sizeof record + record.size);
  return {record, bytes};
}

wire::Wants merge(const wire::Wants& a, const wire::Wants& b) {
  wire::Wants merged;
  auto left = a.wants().begin();
  auto right = b.wants().begin();
  while (left != a.wants().end() || right != b.wants().end()) {
    wire::Wants::Want& want = *merged.add_wants();
    if (right == b.wants().end() || (left != a.wants().end() && left->entry() < right->entry())) {
      want = *left++;
    } else if (left == a.wants().end() || right->entry() < left->entry()) {
      want = *right++;
    } else {
      want.set_entry(left->entry());
      if (left->is_whole() == right->is_whole()) {
        const std::size_t common =
            std::ranges::mismatch(left->digests(), right->digests()).in1 - left->digests().begin();
        want.set_digests(left->digests().substr(0, common - common % Digest::piece_digest_size));
        want.set_is_whole(left->is_whole());
      }
      ++left;
      ++right;
    }
  }
  return merged;
}

void Station::interrupt() const {
  std::ranges::for_each(parent.lanes(), &Lane::interrupt);
  for (const Hop& child : children) std::ranges::for_each(child.lanes(), &Lane::interrupt);
}

wire::Wants Station::gather_wants(wire::Wants own) {
  for (Hop& child : children) {
    wire::Wants answer = child.receive_answer();
    own = own.wants().empty() ? std::move(answer) : merge(own, answer);
  }
  return own;
}

Seconds Station::keep_to(Bandwidth limit, Bytes sent) {
  if (!limit.is_limited() && !Bandwidth{pace_bps}.is_limited()) return {};
  const Instant start = os::now();
  next_due = std::max(next_due, start - limit_grain);
  std::mutex mutex;
  std::unique_lock lock{mutex};
  // In steps, since the pace may change meanwhile.
  for (double bits = sent.bits(); bits >= 1 && !stop.stop_requested();) {
    const double rate = std::min(limit.bits_per_second, pace_bps.load());
    const double step = std::min(bits, rate * limit_grain.count());
    bits -= step;
    next_due += Seconds{step / rate};
    std::condition_variable_any{}.wait_for(lock, stop, next_due - os::now(), [] { return false; });
  }
  return os::now() - start;
}

void Station::count_block(const Block& block, Seconds waited) {
  const Instant now = os::now();
  if (!first_block) first_block = {now, waited};
  tally.edit([&, first = *first_block](wire::CopyState& state) {
    state.set_wire_bytes(state.wire_bytes() + sizeof block + block.sent_size());
    state.set_streams(static_cast<std::uint32_t>(parent.lanes_in_use()));
    state.set_moving_s((now - first.first).count());
    state.set_waited_s((waited - first.second).count());
  });
}

}  // namespace isobar::transfer

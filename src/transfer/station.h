#pragma once

#include <atomic>
#include <stop_token>

#include "transfer/digest.h"
#include "transfer/hop.h"
#include "transfer/tally.h"

// A copy goes in chapters. The sender offers some entries, the receivers answer with the files
// that they want, and the sender sends those as records. A relay passes each block on untouched,
// and answers for all below it. Nothing is acted on, or given its name, before a seal covers it.
namespace isobar::transfer {

class Shelf;

inline constexpr int most_chapter_entries = 32'768;
inline constexpr std::size_t most_chapter_bytes = 4 << 20;

/// A paced copy goes in bursts of about this long.
inline constexpr Seconds limit_grain = 20ms;

/// Followed by `size` bytes of the file.
struct Record {
  // NOLINTNEXTLINE(performance-enum-size): a smaller one would leave padding.
  enum class Kind : std::uint16_t {
    begin,  ///< What lies before `offset` is already there.
    data,
    end,
    same,     ///< The whole file is as the receivers have it.
    abandon,  ///< The sender reports why.
  };
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint16_t entry = 0;
  Kind kind = Kind::begin;
};
static_assert(most_chapter_entries <= 1 << 16);

/// Takes the first record, and its bytes, off a block. Throws Error if it is cut short.
std::pair<Record, std::string_view> take_record(std::string_view& records);

/// All that the thread of one end works with.
struct Station {
  const wire::Copy& order;
  Tally& tally;
  std::stop_token stop;
  bool is_guest = false;  ///< Its account is not that of the process.
  Hop parent;
  std::vector<Hop> children;

  bool is_relayed() const { return !order.seal_key().empty(); }
  Digest::Strength strength() const {
    return is_relayed() ? Digest::Strength::secure : Digest::Strength::fast;
  }
  void check_not_stopped() const {
    if (stop.stop_requested()) throw broken_copy();
  }
  /// From any thread: makes every call on a hop fail.
  void interrupt() const;
  /// Waits for every child's answer, and returns what they and `own` want together.
  wire::Wants gather_wants(wire::Wants own);
  /// Counts a block of records as sent or received, after waiting for the network that long in all.
  void count_block(const Block& block, Seconds waited);

  /// Waits for as long as these bytes take at `limit` or at the pace, and says how long that was.
  Seconds keep_to(Bandwidth limit, Bytes sent);

  std::optional<std::pair<Instant, Seconds>> first_block;  ///< Its time, and the wait before it.
  std::atomic<double> pace_bps = Bandwidth::unlimited().bits_per_second;  ///< Set by any thread.
  Instant next_due = os::now();
};

/// The files that either wants, each from where both can take it up.
wire::Wants merge(const wire::Wants& a, const wire::Wants& b);

/// These block until the copy has ended, and throw Error if it ends early.
void send_files(Station& station);
void send_wares(Station& station, Shelf& shelf);
void receive_files(Station& station);

}  // namespace isobar::transfer

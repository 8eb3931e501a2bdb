#pragma once

#include "transfer/end.h"
#include "transfer/wares.h"
#include "wire/messages.h"
#include "wire/wares.pb.h"

// Moves ranges of blobs between two caches. A small parcel comes in the reply to the request for
// it, and a large one over the lanes of a copy, which the supplier dials.
namespace isobar::transfer {

void tell(transport::Stream& stream, const wire::WareNote& note);
/// The next note that is more than a sign of life. Throws Error if the peer fails or falls silent.
Task<wire::WareNote> hear(transport::Stream& stream);
/// Runs the task, and meanwhile gives the peer signs of life.
Task<> keeping_alive(transport::Loop& loop, transport::Stream& stream, Task<> task);

/// One side of a conversation on parcels.
struct Counter {
  transport::Loop& loop;
  transport::Stream& stream;
  /// The other side's key, and what the map says of the way there.
  wire::Copy::Neighbour peer;
  /// Runs one end of a copy to its end. Throws Error if it fails.
  std::function<Task<>(wire::Copy, End::Work)> carry;
};

Task<> supply(const Counter& counter, std::shared_ptr<Shelf> shelf, wire::Parcel parcel);

/// The blobs that one fetch lacks, as they are being put together.
class Assembly {
 public:
  /// Blocks. Throws Error if they do not fit.
  Assembly(Shelf& shelf, const Needs& needs);

  Bytes size() const { return size_; }
  /// Fetches that span of all their bytes.
  Task<> collect(const Counter& counter, std::uint64_t from, std::uint64_t to);
  /// Blocks. Stores those that are as their digests say, and returns whether all are.
  bool finish(Shelf& shelf, const std::stop_token& stop);

 private:
  Task<> collect(const Counter& counter, wire::Parcel parcel, Bytes size);

  // Shared with the threads that write, which may outlive a fetch that has failed.
  std::shared_ptr<std::map<std::string, Draft>> drafts_;
  Bytes size_;
};

}  // namespace isobar::transfer

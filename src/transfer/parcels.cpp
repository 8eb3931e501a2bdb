#include "transfer/parcels.h"

#include <unistd.h>

#include "transfer/inflow.h"
#include "transfer/outflow.h"

namespace isobar::transfer {
namespace {

using Drafts = std::map<std::string, Draft>;
using Range = wire::Parcel::Range;

// Up to here, the round trips that lanes need cost more than they gain.
constexpr std::uint64_t largest_replied_parcel = 256 << 10;
constexpr int most_ranges = 8192;
constexpr Seconds sign_of_life_period = 3s;
constexpr Seconds supplier_silence_limit = 15s;

std::size_t read_range(int file, const Range& range, std::uint64_t done, std::span<char> room) {
  const ssize_t count = os::check(
      ::pread(file, room.data(), std::min<std::uint64_t>(room.size(), range.size_bytes() - done),
              static_cast<off_t>(range.offset_bytes() + done)),
      "read from the cache");
  wire::expect(count > 0);
  return count;
}

std::string read_parcel(Shelf& shelf, const wire::Parcel& parcel, const std::stop_token& stop) {
  std::string content;
  for (const Range& range : parcel.ranges()) {
    wire::expect(range.size_bytes() <= largest_replied_parcel - content.size());
    const os::Fd file = open_blob(shelf, range.digest(), stop);
    const std::size_t start = content.size();
    content.resize(start + range.size_bytes());
    for (std::size_t done = 0; done < range.size_bytes();)
      done += read_range(file.get(), range, done, std::span{content}.subspan(start + done));
  }
  return content;
}

void send_parcel(Station& station, Shelf& shelf, const wire::Parcel& parcel) {
  Outflow out{station};
  for (const Range& range : parcel.ranges()) {
    const os::Fd file = open_blob(shelf, range.digest(), station.stop);
    for (std::uint64_t done = 0; done < range.size_bytes();) {
      const std::size_t count = read_range(file.get(), range, done, out.room());
      out.add({.size = static_cast<std::uint32_t>(count), .kind = Record::Kind::data});
      station.tally.count_copied(0, count);
      done += count;
    }
  }
  out.seal(Block::Kind::seal_chapter);
  station.gather_wants({});
}

/// Deals the bytes of a parcel out to its ranges.
class Unpacker {
 public:
  Unpacker(const Drafts& drafts, const wire::Parcel& parcel) : drafts_{drafts}, parcel_{parcel} {}

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      wire::expect(!is_done());
      const Range& range = parcel_.ranges(range_);
      if (done_ == 0) file_ = drafts_.at(range.digest()).open();
      const ssize_t count =
          os::check(::pwrite(file_.get(), bytes.data(),
                             std::min<std::uint64_t>(bytes.size(), range.size_bytes() - done_),
                             static_cast<off_t>(range.offset_bytes() + done_)),
                    "write to the cache");
      bytes.remove_prefix(count);
      done_ = (done_ + count) % range.size_bytes();
      if (done_ == 0) ++range_;
    }
  }
  bool is_done() const { return range_ == parcel_.ranges_size(); }

 private:
  const Drafts& drafts_;
  const wire::Parcel& parcel_;
  int range_ = 0;
  std::uint64_t done_ = 0;
  os::Fd file_;
};

void receive_parcel(Station& station, const Drafts& drafts, const wire::Parcel& parcel) {
  Unpacker unpacker{drafts, parcel};
  Inflow{station}.read_chapter([&](Block::Kind kind, std::string_view records) {
    while (kind == Block::Kind::records && !records.empty()) {
      const std::string_view bytes = take_record(records).second;
      unpacker.write(bytes);
      station.tally.count_copied(0, bytes.size());
    }
  });
  wire::expect(unpacker.is_done());
  station.parent.send_answer({});
}

Task<> give_signs_of_life(transport::Stream& stream, const transport::Event& ended,
                          const bool& has_ended) {
  while (!has_ended) {
    const bool was_woken = co_await ended.wait(os::now() + sign_of_life_period);
    if (!was_woken) tell(stream, {});
  }
}

Task<> run_and_announce(Task<> task, const transport::Event& ended, bool& has_ended) {
  std::exception_ptr failure;
  try {
    co_await std::move(task);
  } catch (...) {
    failure = std::current_exception();
  }
  has_ended = true;
  ended.notify();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void tell(transport::Stream& stream, const wire::WareNote& note) {
  wire::Reply reply;
  reply.set_wares(note.SerializeAsString());
  wire::post(stream, reply);
}

Task<wire::WareNote> hear(transport::Stream& stream) {
  while (true) {
    const wire::Reply reply = co_await wire::next_reply(stream, os::now() + supplier_silence_limit);
    wire::expect(reply.has_wares());
    if (!reply.wares().empty()) co_return wire::parse<wire::WareNote>(reply.wares());
  }
}

Task<> keeping_alive(transport::Loop& loop, transport::Stream& stream, Task<> task) {
  const transport::Event ended;
  bool has_ended = false;
  std::vector<Task<>> tasks;
  tasks.push_back(run_and_announce(std::move(task), ended, has_ended));
  tasks.push_back(give_signs_of_life(stream, ended, has_ended));
  co_await loop.all(std::move(tasks));
}

Task<> supply(const Counter& counter, std::shared_ptr<Shelf> shelf, wire::Parcel parcel) {
  wire::WareNote note;
  note.set_is_last(true);
  // Whatever is missing is found now, while the fetcher can still be told why.
  const std::function<void(std::stop_token)> prepare = [&](const std::stop_token& stop) {
    if (!parcel.has_hop()) return note.set_content(read_parcel(*shelf, parcel, stop));
    for (const Range& range : parcel.ranges()) open_blob(*shelf, range.digest(), stop);
  };
  co_await counter.loop.offload(prepare);
  tell(counter.stream, note);
  if (!parcel.has_hop()) co_return;
  wire::Copy order;
  order.mutable_sending();
  wire::Copy::Neighbour& child = *order.add_children() = parcel.hop();
  child.set_key(counter.peer.key());
  child.set_is_dialled(true);
  const End::Work send = [shelf, parcel](Station& station) {
    send_parcel(station, *shelf, parcel);
  };
  co_await counter.carry(order, send);
}

Assembly::Assembly(Shelf& shelf, const Needs& needs) : drafts_{std::make_shared<Drafts>()} {
  for (const auto& [digest, size] : needs) {
    drafts_->emplace(digest, shelf.draft(size));
    size_ += size;
  }
}

Task<> Assembly::collect(const Counter& counter, std::uint64_t from, std::uint64_t to) {
  wire::Parcel parcel;
  Bytes size;
  std::uint64_t end = 0;
  for (const auto& [digest, draft] : *drafts_) {
    const std::uint64_t start = std::exchange(end, end + draft.size().count);
    if (std::max(start, from) >= std::min(end, to)) continue;
    Range& range = *parcel.add_ranges();
    range.set_digest(digest);
    range.set_offset_bytes(std::max(start, from) - start);
    range.set_size_bytes(std::min(end, to) - std::max(start, from));
    size += {range.size_bytes()};
    if (parcel.ranges_size() < most_ranges) continue;
    co_await collect(counter, parcel, size);
    parcel.Clear();
    size = {};
  }
  if (size.count > 0) co_await collect(counter, parcel, size);
}

Task<> Assembly::collect(const Counter& counter, wire::Parcel parcel, Bytes size) {
  if (size.count > largest_replied_parcel) {
    *parcel.mutable_hop() = counter.peer;
    parcel.mutable_hop()->set_ticket(os::random_bytes(hop_ticket_size));
  }
  wire::WareNote request;
  *request.mutable_parcel() = parcel;
  tell(counter.stream, request);
  const wire::WareNote reply = co_await hear(counter.stream);
  if (!parcel.has_hop()) {
    const std::function<void(std::stop_token)> unpack = [&](const std::stop_token&) {
      Unpacker{*drafts_, parcel}.write(reply.content());
    };
    co_return co_await counter.loop.offload(unpack);
  }
  wire::Copy order;
  order.mutable_receiving();
  *order.mutable_parent() = parcel.hop();
  const End::Work receive = [drafts = drafts_, parcel, size](Station& station) {
    station.tally.edit([&](wire::CopyState& state) { state.set_total_bytes(size.count); });
    receive_parcel(station, *drafts, parcel);
  };
  co_await counter.carry(order, receive);
}

bool Assembly::finish(Shelf& shelf, const std::stop_token& stop) {
  bool is_whole = true;
  for (auto& [digest, draft] : *drafts_)
    is_whole = shelf.store(digest, std::move(draft), stop) && is_whole;
  return is_whole;
}

}  // namespace isobar::transfer

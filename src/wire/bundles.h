#pragma once

#include <deque>
#include <memory>

#include "wire/farm.pb.h"
#include "wire/messages.h"
#include "wire/warrant.h"

namespace isobar::wire {

inline constexpr std::size_t most_tasks_in_bundle = 64;

struct SignedBundle {
  Warrant warrant;
  Bundle bundle;

  std::uint64_t end() const { return bundle.first() + bundle.tasks_size(); }
  bool has(std::uint64_t task) const { return task >= bundle.first() && task < end(); }
  const FarmTask& at(std::uint64_t task) const {
    return bundle.tasks(static_cast<int>(task - bundle.first()));
  }
};
using BundlePointer = std::shared_ptr<const SignedBundle>;

/// For one whose signature was checked before it was stored, or is for others to check.
BundlePointer unpack_bundle(Warrant warrant);
/// Throws Error unless that user signed it for that job.
BundlePointer verify_bundle(WarrantReader& reader, const Warrant& warrant, const std::string& job,
                            const access::Identity& user);

/// The last few bundles that have crossed one stream. Both ends keep one and add the same bundles
/// in the same order, so a bundle is sent once for all its tasks.
class RecentBundles {
 public:
  static constexpr std::size_t capacity = 32;

  /// Null if it is not among them.
  BundlePointer find(std::uint64_t task) const;
  void add(BundlePointer bundle) { bundles_.push_back(std::move(bundle)); }
  /// Both ends call it after each message.
  void trim();

 private:
  std::deque<BundlePointer> bundles_;
};

/// The next message of a farm's, which has its failure where a Reply has. None at the end.
template <class Message>
Task<std::optional<Message>> receive_checked(Stream& stream, Instant deadline = transport::never) {
  std::optional<Message> message = co_await receive<Message>(stream, deadline);
  if (message && message->has_failure()) throw decode(message->failure());
  co_return message;
}

inline bool has_succeeded(const TaskOutcome& outcome) {
  return outcome.code() == 0 && outcome.signal() == 0;
}

/// Whether its results stay in the journal once a client has had them.
inline bool keeps_results(const Job& job) { return job.is_detached() || !job.reduce().empty(); }

std::string with_slot(const google::protobuf::RepeatedPtrField<std::string>& texts,
                      std::uint32_t slot);

}  // namespace isobar::wire

#pragma once

#include <memory>
#include <utility>

#include "directory/host.h"

namespace isobar::gossip {

/// Shares a record within one thread, in half the room of a shared_ptr. A simulation of 10,000
/// hosts holds a hundred million.
class RecordRef {
 public:
  using Shared = std::shared_ptr<const directory::HostRecord>;

  RecordRef() = default;
  explicit RecordRef(Shared record) : box_{new Box{std::move(record)}} {}
  RecordRef(const RecordRef& other) : box_{other.box_} {
    if (box_ != nullptr) ++box_->holders;
  }
  RecordRef(RecordRef&& other) noexcept : box_{std::exchange(other.box_, nullptr)} {}
  RecordRef& operator=(RecordRef other) noexcept {
    std::swap(box_, other.box_);
    return *this;
  }
  ~RecordRef() {
    if (box_ != nullptr && --box_->holders == 0) discard(box_);
  }

  explicit operator bool() const { return box_ != nullptr; }
  const Shared& shared() const { return box_->record; }
  const directory::HostRecord& operator*() const { return *box_->record; }
  const directory::HostRecord* operator->() const { return box_->record.get(); }
  /// Whether one is a copy of the other. Equal records that came apart are not.
  bool operator==(const RecordRef&) const = default;

 private:
  struct Box {
    Shared record;
    std::size_t holders = 1;
  };
  [[gnu::noinline]] static void discard(Box* box) { delete box; }

  Box* box_ = nullptr;
};

}  // namespace isobar::gossip

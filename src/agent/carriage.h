#pragma once

#include "agent/copier.h"
#include "broadcast/reservations.h"

namespace isobar::agent {

/// One end of a copy on this host, which is booked on its links and keeps to their calendars.
class Carriage {
 public:
  /// `caller` is whoever asked for it.
  Carriage(Copier& owner, const access::Identity& caller, const wire::Copy& order,
           std::optional<std::uint32_t> uid, transfer::End::Work work = {});
  Carriage(const Carriage&) = delete;

  /// Waits a moment, or for the end, and brings state() up to date.
  Task<> advance();
  const wire::CopyState& state() const { return state_; }
  void cancel() { end_->cancel(); }
  /// Keeps the times in the history, and tells the map what the copy has measured.
  Task<> learn(const wire::CopyNote::Result& result);

 private:
  void book();
  void pace();
  Bandwidth rate() const { return Bytes{state_.wire_bytes()} / Seconds{state_.moving_s()}; }
  bool has_company() const;

  Copier& owner_;
  Core& core_;
  std::shared_ptr<transfer::End> end_;
  wire::CopyState state_;
  std::optional<directory::Booking> hop_;
  std::vector<broadcast::Paced> paced_;
  bool had_company_ = false;
  bool has_learnt_ = false;
};

}  // namespace isobar::agent

#pragma once

#include "agent/map_keeper.h"
#include "agent/switchboard.h"
#include "transfer/cache.h"
#include "transfer/end.h"

namespace isobar::agent {

class Carriage;

/// Plays this host's part in users' copies, books them while they run, and learns from them.
class Copier {
 public:
  Copier(Core& core, Switchboard& switchboard, MapKeeper& maps,
         std::shared_ptr<transfer::Cache> cache)
      : core_{core}, switchboard_{switchboard}, maps_{maps}, cache_{std::move(cache)} {}

  transfer::Arrivals& arrivals() { return arrivals_; }
  Task<> serve(Stream& stream, const wire::Warrant& warrant);
  /// Runs an end that belongs to the conversation on `stream`. Throws Error if it fails.
  Task<> carry(const Stream& stream, wire::Copy order, transfer::End::Work work);

 private:
  friend class Carriage;

  Task<os::Fd> dial(KeyId host);
  void publish_bookings();

  Core& core_;
  Switchboard& switchboard_;
  MapKeeper& maps_;
  std::shared_ptr<transfer::Cache> cache_;
  transfer::Arrivals arrivals_;
  std::map<const Carriage*, directory::Booking> bookings_;
};

}  // namespace isobar::agent

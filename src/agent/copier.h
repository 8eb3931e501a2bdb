#pragma once

#include "agent/map_keeper.h"
#include "agent/switchboard.h"
#include "transfer/arrivals.h"

namespace isobar::agent {

/// Plays this host's part in users' copies, books them while they run, and learns from them.
class Copier {
 public:
  Copier(Core& core, Switchboard& switchboard, MapKeeper& maps)
      : core_{core}, switchboard_{switchboard}, maps_{maps} {}

  transfer::Arrivals& arrivals() { return arrivals_; }
  Task<> serve(Stream& stream, const wire::Warrant& warrant);

 private:
  class Errand;

  Task<os::Fd> dial(KeyId host);
  void publish_bookings();

  Core& core_;
  Switchboard& switchboard_;
  MapKeeper& maps_;
  transfer::Arrivals arrivals_;
  std::map<const Errand*, directory::Booking> bookings_;
};

}  // namespace isobar::agent

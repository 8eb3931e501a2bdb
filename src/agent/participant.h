#pragma once

#include "agent/switchboard.h"
#include "leases/lease_table.h"
#include "probes/responder.h"

namespace isobar::agent {

/// A lease runs out this long after its last renewal.
inline constexpr Seconds lease_term = 10s;

/// This host's part in others' probes and surveys: it grants leases and carries out orders.
class Participant {
 public:
  Participant(Core& core, probes::Responder& responder, Switchboard& switchboard)
      : core_{core}, responder_{responder}, switchboard_{switchboard} {}

  Task<> serve(Stream& stream, const wire::Session& request);

 private:
  class Session;

  Core& core_;
  probes::Responder& responder_;
  Switchboard& switchboard_;
  leases::LeaseTable leases_;
  leases::LeaseTable::Holder last_holder_ = 0;
};

}  // namespace isobar::agent

#pragma once

#include "agent/logbook.h"
#include "agent/switchboard.h"
#include "leases/lease_table.h"
#include "probes/responder.h"

namespace isobar::agent {

/// This host's part in others' probes and surveys: it grants leases and carries out orders.
class Participant {
 public:
  Participant(Core& core, probes::Responder& responder, Switchboard& switchboard,
              const Monitor& monitor, Logbook& logbook)
      : core_{core},
        responder_{responder},
        switchboard_{switchboard},
        monitor_{monitor},
        logbook_{logbook} {}

  Task<> serve(Stream& stream, const wire::Session& request);
  void list_sessions(wire::WatchReply& reply) const;

 private:
  class Session;

  Core& core_;
  probes::Responder& responder_;
  Switchboard& switchboard_;
  const Monitor& monitor_;
  Logbook& logbook_;
  std::set<const Session*> sessions_;
  leases::LeaseTable leases_;
  leases::LeaseTable::Holder last_holder_ = 0;
};

}  // namespace isobar::agent

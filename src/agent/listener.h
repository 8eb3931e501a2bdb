#pragma once

#include <list>

#include "agent/switchboard.h"
#include "probes/responder.h"
#include "transfer/arrivals.h"

namespace isobar::agent {

/// Accepts connections, on the port and on the local socket, and finds out who is calling.
class Listener {
 public:
  struct Handlers {
    transport::Connection::Handler remote;
    transport::Connection::Handler local;
  };

  Listener(Core& core, probes::Responder& responder, Switchboard& switchboard,
           transfer::Arrivals& lanes, Handlers handlers, os::Fd port, os::Fd local_socket);

  Task<> greet(os::Fd socket);

 private:
  Task<> accept_forever(transport::Descriptor listening, bool is_local);
  Task<> admit_over_tls(transport::Descriptor socket, Instant deadline);
  void admit_locally(os::Fd socket);

  Core& core_;
  probes::Responder& responder_;
  Switchboard& switchboard_;
  transfer::Arrivals& lanes_;
  Handlers handlers_;
  std::list<int> strangers_;  // Sockets not yet known to be a member's, oldest first.
};

}  // namespace isobar::agent

#pragma once

#include <list>

#include "agent/core.h"
#include "probes/responder.h"

namespace isobar::agent {

/// Accepts connections, on the port and on the local socket, and finds out who is calling.
class Listener {
 public:
  struct Handlers {
    transport::Connection::Handler remote;
    transport::Connection::Handler local;
  };

  Listener(Core& core, probes::Responder& responder, Handlers handlers, os::Fd port,
           os::Fd local_socket);

 private:
  Task<> accept_forever(transport::Descriptor listening, bool is_local);
  Task<> greet(os::Fd socket);
  void admit_locally(os::Fd socket);

  Core& core_;
  probes::Responder& responder_;
  Handlers handlers_;
  std::list<int> strangers_;  // Sockets not yet known to be a member's, oldest first.
};

}  // namespace isobar::agent

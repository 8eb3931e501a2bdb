#pragma once

#include <memory>
#include <set>

#include "probes/echo.h"
#include "probes/ticket.h"
#include "transport/loop.h"

namespace isobar::probes {

/// The passive end of every probe: it echoes pings and swallows flows, for the holder of the
/// current ticket only. Anyone else gets no reply.
class Responder {
 public:
  struct Admission {
    Ticket ticket;
    std::set<std::string> used_hellos;
    std::uint32_t pings_seen = 0;
  };

  Responder(transport::Loop& loop, os::Fd udp_socket);

  /// The ticket is good until the result is dropped.
  [[nodiscard]] std::shared_ptr<Admission> admit(Ticket ticket);
  bool is_in_session() const { return !admission_.expired(); }

  /// Takes over a connection whose first byte is a Purpose.
  transport::Task<> serve(transport::Descriptor socket, Instant hello_deadline);

 private:
  transport::Task<> echo(transport::Descriptor socket, bool is_stream);
  void answer(int socket, const Arrival& ping, bool is_stream);

  transport::Loop& loop_;
  std::weak_ptr<Admission> admission_;
};

}  // namespace isobar::probes

#pragma once

#include <map>
#include <memory>
#include <set>

#include "probes/datagrams.h"
#include "probes/ticket.h"
#include "transport/loop.h"

namespace isobar::probes {

/// The passive end of every probe: it echoes pings and swallows flows, for the holders of
/// current tickets only. Anyone else gets no reply.
class Responder {
 public:
  struct Admission {
    Ticket ticket;
    bool takes_load = false;  ///< Flows and datagrams, besides pings.
    std::set<std::string> used_hellos;
    std::uint32_t pings_seen = 0;
    std::map<std::uint32_t, Tally> tallies;
    Bytes receive_buffer;  ///< Zero leaves it to the kernel.
  };

  Responder(transport::Loop& loop, os::Fd udp_socket);

  /// The ticket is good until the result is dropped.
  [[nodiscard]] std::shared_ptr<Admission> admit(Ticket ticket, bool takes_load);
  /// Whether it admits heavy probes.
  bool is_in_session() const;

  /// Takes over a connection whose first byte is a Purpose.
  transport::Task<> serve(transport::Descriptor socket, Instant hello_deadline);

 private:
  transport::Task<> echo(transport::Descriptor socket, bool is_stream);
  void answer(int socket, const Arrival& arrival, bool is_stream);

  transport::Loop& loop_;
  std::vector<std::weak_ptr<Admission>> admissions_;
};

}  // namespace isobar::probes

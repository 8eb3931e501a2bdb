#pragma once

#include <string>
#include <vector>

#include "transport/connection.h"

namespace isobar::transport {

struct Destination {
  HostId id;
  std::vector<std::string> addresses;
};

/// The first byte on a connection to an agent's port. Probes have others of their own.
enum class Opening : char {
  tls = 0x16,
  knock = 'K',   ///< Then a host's id. That host alone sends the byte back, and starts afresh.
  ticket = 'T',  ///< Then a ticket, for which something there is waiting.
  lane = 'L',    ///< Then a label as long as a ticket, and TLS that carries a copy.
  operon = 'O',  ///< Then the id of a program on that host, and TLS with it. See operon_door.h.
};
inline constexpr std::size_t ticket_size = 16;

enum class Use : std::uint8_t { control, bulk };

inline constexpr Seconds dial_patience = 5s;

/// Ends the connection once its peer has been silent for half a minute.
void notice_silence(int socket);
/// That, and segments small enough for any path.
void tune_for_control(int socket);

/// For the few bytes that come before a connection's real use.
void send_opening(int socket, Opening opening, std::string_view rest);
Task<std::string> read_exactly(Descriptor& socket, std::size_t size, Instant deadline);

/// A plain connection to whichever address first answers to the host's id. Private addresses
/// repeat from site to site, so that something accepts a connection there proves nothing.
Task<os::Fd> knock(Loop& loop, Destination host, Use use, Seconds patience = dial_patience);

/// Starts TLS on a connection that should lead to that host. Throws Error if it does not.
Task<std::shared_ptr<Connection>> secure(Loop& loop, os::Fd socket, TlsContext tls, HostId host,
                                         Connection::Handler on_stream);

}  // namespace isobar::transport

#pragma once

#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "probes/echo.h"
#include "probes/ticket.h"
#include "tuning/pings.h"

namespace isobar::probes {

/// A peer's number within one session.
using PeerNumber = std::uint32_t;

struct Target {
  PeerNumber number = 0;
  Ticket ticket;
  os::Fd line;            ///< Empty if none could be made.
  bool is_direct = true;  ///< If not, only that line and others like it lead there.
};

/// How much longer than usual pings took, in each direction.
struct Rise {
  std::optional<Seconds> there;
  std::optional<Seconds> back;
};

struct PingTrain {
  std::vector<tuning::EchoedPing> echoes;  ///< In the order in which they came back.
  std::optional<double> resent_share;      ///< Where they went over TCP, which hides their loss.
};

/// The light probes of one session. Calls block, and use UDP where it gets through, else TCP.
class Pinger {
 public:
  struct Peer {
    Ticket ticket;
    os::Address address;
    os::Fd socket;
    bool is_stream = true;
    EchoReader reader{true};
    Seconds round_trip{};
    /// The least one-way delays seen. Each holds the offset between the two clocks.
    Stamp quiet_there = Stamp::max();
    Stamp quiet_back = Stamp::max();
    Instant quiet_at;
  };

  /// Takes over the targets' lines, and returns the round trips.
  std::vector<std::optional<Seconds>> meet(std::span<Target> targets, const std::stop_token& stop);
  /// Pings once before `start`, and then during the later part of the `length` that follows it.
  std::vector<Rise> listen(std::span<const PeerNumber> numbers, Instant start, Seconds length,
                           const std::stop_token& stop);
  PingTrain train(PeerNumber number, std::size_t count, Seconds gap, const std::stop_token& stop);

  /// Throws Error if the peer has not been met.
  Peer& peer(PeerNumber number);

 private:
  struct Reply {
    Stamp there;
    Stamp back;
    std::uint32_t pings_seen;
    Stamp returned;
  };
  using Replies = std::vector<std::optional<Reply>>;

  /// Pings every peer at each of `times`, and waits up to `patience` more for the echoes.
  std::vector<Replies> volley(std::span<Peer* const> peers, std::span<const Instant> times,
                              Seconds patience, const std::stop_token& stop);
  void greet(std::span<Target> targets, const std::stop_token& stop);
  void try_udp(std::span<Peer* const> peers, const std::stop_token& stop);
  static void note_quiet(Peer& peer, const Replies& replies);

  std::map<PeerNumber, Peer> peers_;
  std::uint32_t next_serial_ = 1;
};

/// The goodput that listening takes from a path, beside flows that last `length`.
Bandwidth listening_load(Seconds length);

}  // namespace isobar::probes

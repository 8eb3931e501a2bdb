#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuning/models.h"
#include "tuning/pings.h"
#include "tuning/records.h"
#include "tuning/tcp_settings.h"

namespace isobar::tuning {

enum class End : std::uint8_t { sender, receiver };

/// The slot of a network card. All zero where there is none.
struct Pcie {
  double transfers = 0;  ///< Billions a second, on each lane.
  unsigned lanes = 0;
  double most_transfers = 0;
  unsigned most_lanes = 0;

  Bandwidth rate() const { return pcie_rate(transfers, lanes); }
};

/// What a host can tell without sending anything.
struct HostFacts {
  std::string name;
  std::optional<TcpSettings> tcp;  ///< None where /proc/sys is hidden.
  std::string interface;
  Bandwidth rated;  ///< Zero if unknown.
  Pcie pcie;

  /// Whether its slot is narrower than its card.
  bool is_starved_by_slot() const { return pcie.lanes > 0 && pcie.rate() < rated * 0.9; }
};

/// What light probes find.
struct Quiet {
  PingSummary pings;
  bool pings_used_udp = true;
  IpVersion ip_version = IpVersion::v4;
  std::string via;  ///< What relays the path, if anything does.
  std::optional<Seconds> connect_time;
  Bytes mtu;           ///< The largest packet that arrives. Zero if the path cannot be dialled.
  Bytes believed_mtu;  ///< What the sender's kernel takes it to be.
  Bandwidth sender_traffic;  ///< Of other programs, on the two ends' interfaces.
  Bandwidth receiver_traffic;
  Bytes sent;

  bool has_black_hole() const { return mtu < believed_mtu; }
};

/// How to send TCP. What is left out is as any program would get it.
struct Tuning {
  unsigned streams = 1;
  std::string congestion;
  Bytes buffer;   ///< At both ends.
  Bytes segment;  ///< As for TCP_MAXSEG.
  Bandwidth pace = Bandwidth::unlimited();
  Seconds length{};  ///< At least.
};

struct TcpRun {
  Bandwidth rate;
  std::vector<Bandwidth> flows;
  Bytes sent;
  std::string congestion;  ///< The one that it got.
  Seconds round_trip{};    ///< The median under this load.
  /// The shares of the time in which a window or a buffer was full.
  double held_by_receiver = 0;
  double held_by_sender = 0;
  std::uint64_t segments = 0;
  std::uint64_t lost_segments = 0;
  std::array<double, 2> cores{};  ///< That the agent used, by End.
  std::optional<End> busy;        ///< Whose processor gave out.

  double loss() const {
    return segments > 0 ? static_cast<double>(lost_segments) / static_cast<double>(segments) : 0;
  }
};

struct UdpRun {
  Bandwidth offered;
  Bandwidth rate;
  double loss = 0;
  double reordering = 0;
  Bytes sent;
};

/// A path that the doctor can try things on: real agents, or a test's model. Calls block.
class Patient {
 public:
  virtual ~Patient() = default;

  virtual HostFacts facts(End end) = 0;
  virtual Quiet listen(unsigned pings, Seconds gap) = 0;
  virtual TcpRun send_tcp(const Tuning& tuning) = 0;
  virtual UdpRun send_udp(Bandwidth rate, Seconds length) = 0;
  /// The share of one core that a busy thread gets there.
  virtual double processor_share(End end) = 0;
  /// How fast the sender's disk reads, or the receiver's writes. The test ends once it has reached
  /// `enough`. None if it may not be tested.
  virtual std::optional<Bandwidth> disk_speed(End end, Bandwidth enough) = 0;
};

Figures figures_of(const Quiet& quiet);

}  // namespace isobar::tuning

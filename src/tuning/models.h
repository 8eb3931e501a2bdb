#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/units.h"

// What TCP can get from a path, by formula. All assume a long transfer and a constant round trip.
namespace isobar::tuning {

inline constexpr Bytes ethernet_mtu{1500};

enum class IpVersion : std::uint8_t { v4, v6 };

/// Of IP and TCP, without options.
Bytes header_size(IpVersion version);
/// The data in a full packet that carries TCP's time stamps.
Bytes segment_size(Bytes mtu, IpVersion version = IpVersion::v4);
/// What is left of an Ethernet's line rate after preambles, gaps and all headers.
Bandwidth goodput_ceiling(Bandwidth line, Bytes mtu = ethernet_mtu,
                          IpVersion version = IpVersion::v4);

struct LossyPath {
  Seconds round_trip{};
  double loss = 0;
  Bytes segment;
};

/// A congestion control whose mean window is `scale / loss^exponent` segments.
struct Response {
  std::string_view name;  ///< As Linux calls it.
  double scale;
  double exponent;
};

/// Mathis's formula, whose scale is the root of 3/2.
inline constexpr Response reno{"reno", 1.224744871391589, 0.5};
inline constexpr auto responses = std::to_array<Response>({reno,
                                                           {"bic", 15.5, 0.5},
                                                           {"highspeed", 0.12, 0.835},
                                                           {"htcp", 0.12, 0.835},
                                                           {"scalable", 0.08, 1.0}});

/// These three are unlimited where nothing is lost.
Bandwidth response_rate(const Response& response, const LossyPath& path);
/// Reno with its timeouts, which matter from a few percent of loss on.
Bandwidth padhye_rate(const LossyPath& path, Seconds timeout);
/// By RFC 9438. It is never slower than Reno.
Bandwidth cubic_rate(const LossyPath& path);

/// What Reno needs of a path to keep up a rate.
struct RenoNeeds {
  double window_segments;
  double most_loss;
  double round_trips_between_losses;
};
RenoNeeds reno_needs(Bandwidth rate, Seconds round_trip, Bytes segment);

/// Altman's formula: what streams that each keep `backoff` of their window on a loss get together
/// from a link with no queue.
Bandwidth parallel_rate(Bandwidth capacity, unsigned streams, double backoff = 0.5);

/// What a host's buffers and queues should hold. Queues get a fifth more, in round numbers.
struct HostNeeds {
  Bytes buffer;  ///< The bandwidth-delay product.
  double transmit_queue_packets;
  double backlog_packets;  ///< What arrives in one tick of the kernel's clock.
};
HostNeeds host_needs(Bandwidth rate, Seconds round_trip, Bytes packet, Seconds tick);

/// Jain's index: 1 for equal shares, 1/N if one takes all.
double fairness(std::span<const Bandwidth> rates);

/// What PCI Express lanes carry, each of which makes `transfers` billion a second.
Bandwidth pcie_rate(double transfers, unsigned lanes);

/// One scp: OpenSSH keeps a window of its own, and works on one core, of which it gets `share`.
Bandwidth scp_rate(Bandwidth one_stream, Seconds round_trip, double share = 1);

}  // namespace isobar::tuning

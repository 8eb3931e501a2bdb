#include "tuning/models.h"

#include <algorithm>
#include <cmath>

namespace isobar::tuning {
namespace {

Bandwidth rate_of_window(double segments, const LossyPath& path) {
  return path.loss > 0 ? path.segment / path.round_trip * segments : Bandwidth::unlimited();
}

}  // namespace

Bytes header_size(IpVersion version) { return {version == IpVersion::v4 ? 40U : 60U}; }

Bytes segment_size(Bytes mtu, IpVersion version) {
  constexpr std::uint64_t time_stamps = 12;
  return {mtu.count - header_size(version).count - time_stamps};
}

Bandwidth goodput_ceiling(Bandwidth line, Bytes mtu, IpVersion version) {
  constexpr Bytes framing{38};
  return line * (segment_size(mtu, version).bits() / (mtu.bits() + framing.bits()));
}

Bandwidth response_rate(const Response& response, const LossyPath& path) {
  return rate_of_window(response.scale * std::pow(path.loss, -response.exponent), path);
}

Bandwidth padhye_rate(const LossyPath& path, Seconds timeout) {
  const double p = path.loss;
  if (p <= 0) return Bandwidth::unlimited();
  return path.segment / (path.round_trip * std::sqrt(2 * p / 3) +
                         timeout * std::min(1.0, 3 * std::sqrt(3 * p / 8)) * p * (1 + 32 * p * p));
}

Bandwidth cubic_rate(const LossyPath& path) {
  if (path.loss <= 0) return Bandwidth::unlimited();
  return std::max(
      response_rate(reno, path),
      rate_of_window(1.054 * std::pow(path.round_trip.count() / path.loss, 0.75), path));
}

RenoNeeds reno_needs(Bandwidth rate, Seconds round_trip, Bytes segment) {
  const double window = rate / (segment / round_trip);
  const double loss = std::pow(reno.scale / window, 2);
  return {window, loss, 1 / (loss * window)};
}

Bandwidth parallel_rate(Bandwidth capacity, unsigned streams, double backoff) {
  return capacity * (1 - 1 / (1 + (1 + backoff) / (1 - backoff) * streams));
}

HostNeeds host_needs(Bandwidth rate, Seconds round_trip, Bytes packet, Seconds tick) {
  const auto with_room = [&](Seconds time) {
    const double packets = std::max(1.0, std::round(1.2 * (rate / (packet / time))));
    const double step = std::max(1.0, std::pow(10.0, std::floor(std::log10(packets))) / 2);
    return std::ceil(packets / step) * step;
  };
  return {rate * round_trip, with_room(round_trip), with_room(tick)};
}

double fairness(std::span<const Bandwidth> rates) {
  double total = 0;
  double squares = 0;
  for (const Bandwidth rate : rates) {
    total += rate.bits_per_second;
    squares += rate.bits_per_second * rate.bits_per_second;
  }
  return squares > 0 ? total * total / (static_cast<double>(rates.size()) * squares) : 1;
}

Bandwidth pcie_rate(double transfers, unsigned lanes) {
  constexpr double payload_share = 0.85;  // Packets of 128 to 256 bytes, each with 24 more.
  const double coding = transfers < 8 ? 8.0 / 10 : 128.0 / 130;
  return megabits(1000 * transfers * lanes * coding * payload_share);
}

Bandwidth scp_rate(Bandwidth one_stream, Seconds round_trip, double share) {
  constexpr Bytes channel_window{2 << 20};
  constexpr Bandwidth per_core = megabits(3000);
  return std::min({one_stream, channel_window / round_trip, per_core * share});
}

}  // namespace isobar::tuning

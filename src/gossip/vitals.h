#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"

namespace isobar::gossip {

/// How one agent's part in gossip is going.
struct Vitals {
  std::string host;
  double information_rate = 0;  ///< LIR.
  std::vector<std::string> neighbours;
  std::uint32_t connections = 0;  ///< On which it has lately sent gossip.
  Bytes sent;
  Seconds uptime{};
  WallTime certificate_expires;
};

struct GridRates {
  double mean = 0;       ///< GIR.
  double deviation = 0;  ///< GIV.
};

inline GridRates grid_rates(std::span<const Vitals> hosts) {
  const auto count = static_cast<double>(hosts.size());
  GridRates rates;
  for (const Vitals& host : hosts) rates.mean += host.information_rate / count;
  double variance = 0;
  for (const Vitals& host : hosts)
    variance += std::pow(host.information_rate - rates.mean, 2) / count;
  rates.deviation = std::sqrt(variance);
  return rates;
}

}  // namespace isobar::gossip

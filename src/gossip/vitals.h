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

/// Of the hosts' LIRs.
inline GridRates grid_rates(std::span<const double> local_rates) {
  const auto count = static_cast<double>(local_rates.size());
  GridRates rates;
  for (const double rate : local_rates) rates.mean += rate / count;
  double variance = 0;
  for (const double rate : local_rates) variance += std::pow(rate - rates.mean, 2) / count;
  rates.deviation = std::sqrt(variance);
  return rates;
}

inline GridRates grid_rates(std::span<const Vitals> hosts) {
  std::vector<double> local_rates;
  for (const Vitals& host : hosts) local_rates.push_back(host.information_rate);
  return grid_rates(local_rates);
}

}  // namespace isobar::gossip

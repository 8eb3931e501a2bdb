#pragma once

#include "tuning/patient.h"

namespace isobar::tuning {

/// A path that is only described.
struct Description {
  Bandwidth line_rate;
  Seconds round_trip{};
  double loss = 0;
  Bytes mtu = ethernet_mtu;
  std::optional<TcpSettings> sender;
  std::optional<TcpSettings> receiver;
};

/// What the models say of it. The figures have each response function's rate.
Finding estimate(const Description& path);

}  // namespace isobar::tuning

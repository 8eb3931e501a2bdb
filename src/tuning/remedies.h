#pragma once

#include "tuning/patient.h"

// Advice that the doctor gives with a grid and without one.
namespace isobar::tuning {

/// A sysctl remedy for each host whose buffers are too small for `rate`.
std::vector<Remedy> wider_buffers(const HostFacts& sender, const HostFacts& receiver,
                                  Bandwidth rate, Seconds round_trip);

/// What the two hosts' buffers let one stream have on its way. None if neither is known.
std::optional<Bytes> window_between(const HostFacts& sender, const HostFacts& receiver);

Remedy switch_to_bbr(const HostFacts& sender);
Remedy find_the_loss();
Remedy reseat_card(const HostFacts& host);

std::string describe_slot(const HostFacts& host);

}  // namespace isobar::tuning

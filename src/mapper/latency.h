#pragma once

#include "mapper/chart.h"

namespace isobar::mapper {

/// Fills in the chart's round trips. Up to 64 hosts, every pair is measured; beyond that, every
/// host against 64 anchors that lie far apart. Throws HostLost for a host that others cannot reach.
void measure_round_trips(Testbed& testbed, Chart& chart);

}  // namespace isobar::mapper

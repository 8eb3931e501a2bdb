#pragma once

#include "agent/core.h"
#include "execution/capture.h"
#include "leases/schedule.h"
#include "tuning/records.h"

// The probes of a schedule that are other programs: iperf3, and the user's own.
namespace isobar::agent {

struct OutsideProbe {
  execution::Launch launch;
  Seconds timeout{};
  Bandwidth cap = Bandwidth::unlimited();  ///< That keeps iperf3 within its allowance.
  std::string interface;
};

OutsideProbe plan_iperf3(const leases::Schedule& schedule, Bytes allowance);

/// Throws Error unless this host's owner made the schedule, since it runs as the agent's account.
OutsideProbe plan_command(const Core& core, const leases::Schedule& schedule,
                          const directory::HostRecord& peer);

/// Blocks, and fills in the figures. What it sent is there even if it throws Error.
void run_outside(const OutsideProbe& probe, tuning::Measurement& measurement,
                 const std::stop_token& stop);

}  // namespace isobar::agent

#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "os/files.h"
#include "sensors/readings.h"
#include "tuning/patient.h"

// What a host finds out about itself when a path is examined. Calls may block.
namespace isobar::sensors {

/// Those that bear on TCP, as `sysctl` prints them.
std::string read_tcp_sysctls();

/// Of the card behind an interface.
tuning::Pcie read_pcie(const std::string& interface, const os::path& devices = "/sys/class/net");

InterfaceCounters read_interface(const std::string& interface);

/// How far the clock may be from the true time. None unless something keeps it right.
std::optional<Seconds> clock_error();
/// The same for all that run on one kernel, and so on one clock.
std::string boot_id();

Seconds process_processor_time();
/// Spins for a moment, which takes in quotas, priorities and rivals alike.
double measure_processor_share();

/// Tests until the speed is `enough` or the test was long enough to be believed.
std::optional<Bandwidth> measure_disk(const os::path& folder, bool writes, Bandwidth enough,
                                      const std::stop_token& stop);

}  // namespace isobar::sensors

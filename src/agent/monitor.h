#pragma once

#include "agent/core.h"
#include "client/home.h"
#include "placement/booking.h"
#include "probes/responder.h"
#include "sensors/host_sensors.h"

namespace isobar::agent {

/// Reads the sensors every second, for the directory and for the stored history.
class Monitor {
 public:
  Monitor(Core& core, const probes::Responder& responder, const client::Home& home);

  /// Tells the membership at once, as when a command starts or ends.
  void report();
  placement::Booking& booking() { return booking_; }
  /// Hands the samples so far to the store, as before the agent stops.
  void flush();
  Task<> serve(Stream& stream, const wire::SensingRequest& request);

  const sensors::Settings& settings() const { return sensors_->settings(); }
  const os::path& home() const { return home_; }

 private:
  Task<> sample_forever();
  void sample();

  Core& core_;
  const probes::Responder& responder_;
  os::path home_;
  std::unique_ptr<sensors::HostSensors> sensors_;
  sensors::Journal journal_;
  placement::Booking booking_;
  std::weak_ptr<const void> unstored_;  // The samples that the store still has to write.
};

}  // namespace isobar::agent

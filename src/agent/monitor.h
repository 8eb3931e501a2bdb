#pragma once

#include "agent/core.h"
#include "client/home.h"
#include "forecast/forecaster.h"
#include "probes/responder.h"
#include "sensors/readings.h"
#include "sensors/traffic_meter.h"

namespace isobar::agent {

/// Reads the sensors every second, for the directory and for the stored history.
class Monitor {
 public:
  Monitor(Core& core, const probes::Responder& responder, const client::Home& home);

  /// Tells the membership at once, as when a command starts or ends.
  void report();
  Task<> serve(Stream& stream, const wire::SensingRequest& request);

 private:
  Task<> sample_forever();
  Task<> watch_disk();
  void sample();
  void record();

  Core& core_;
  const probes::Responder& responder_;
  os::path disk_folder_;
  directory::Status status_;
  os::ProcessorUse processors_;
  forecast::Forecaster cpu_available_;
  forecast::Forecaster idle_cpus_;
  sensors::TrafficMeter sending_;
  sensors::TrafficMeter receiving_;
  std::vector<double> unrecorded_cpu_;
};

}  // namespace isobar::agent

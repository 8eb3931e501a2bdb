#pragma once

#include <deque>

#include "agent/monitor.h"
#include "tuning/level_watch.h"
#include "tuning/records.h"

namespace isobar::agent {

/// Notices when this host, one of its paths or another host changes level. An event is kept by the
/// host that noticed it, and sent to every host that has a hook.
class Alarm {
 public:
  Alarm(Core& core, const Monitor& monitor);

  void on_measurement(const tuning::Measurement& measurement);
  void raise(tuning::Event event);
  /// For this host's hook, if it has one.
  void hear(tuning::Event event);

 private:
  std::vector<tuning::Event> changes_in(const tuning::Measurement& measurement);
  std::optional<tuning::Event> follow(const std::string& series, const std::string& to,
                                      const std::string& quantity, double value,
                                      tuning::Sensitivity sensitivity);
  void check_states();
  Task<> check_host_forever();
  Task<> run_hooks_forever();
  Task<> tell(directory::Host host, wire::Request request);

  Core& core_;
  const Monitor& monitor_;
  std::map<std::string, tuning::LevelWatch> levels_;
  std::map<std::string, directory::State> states_;
  Instant started_ = os::now();
  std::deque<tuning::Event> unheard_;
  transport::Event has_unheard_;
  Announcer::Subscription on_hosts_;
};

}  // namespace isobar::agent

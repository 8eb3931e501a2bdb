#pragma once

#include "agent/participant.h"
#include "agent/timetable.h"

namespace isobar::agent {

/// All that an agent does to measure paths: for commands, for other agents and on schedules.
class Watcher {
 public:
  Watcher(Core& core, MapKeeper& maps, probes::Responder& responder, Switchboard& switchboard,
          const Monitor& monitor)
      : core_{core},
        maps_{maps},
        alarm_{core, monitor},
        participant_{core, responder, switchboard, monitor, logbook_} {}

  Participant& participant() { return participant_; }
  /// `bytes` are a WatchRequest.
  Task<> serve(Stream& stream, const std::string& bytes);

 private:
  Task<> answer(Stream& stream, const wire::WatchQuery& query);

  Core& core_;
  MapKeeper& maps_;
  Alarm alarm_;
  Logbook logbook_{core_, alarm_};
  Participant participant_;
  Timetable timetable_{core_, maps_, logbook_, alarm_};
};

}  // namespace isobar::agent

#pragma once

#include "agent/alarm.h"
#include "wire/watch.pb.h"

namespace isobar::agent {

/// What is known of the paths that start at this host, and what it has sent to find out.
class Logbook {
 public:
  Logbook(Core& core, Alarm& alarm);

  /// These two date it by this host's clock.
  void record(tuning::Measurement measurement);
  void keep(tuning::Finding finding);
  void count(const std::string& purpose, Bytes sent);
  Bytes sent_today(const std::string& purpose);

  Task<> read(const wire::WatchQuery& query, wire::WatchReply& reply);

 private:
  wire::ProbeTraffic& today();

  Core& core_;
  Alarm& alarm_;
  wire::ProbeTraffic traffic_;
};

}  // namespace isobar::agent

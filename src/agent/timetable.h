#pragma once

#include "agent/logbook.h"
#include "agent/map_keeper.h"
#include "agent/party.h"
#include "leases/daily_budget.h"
#include "leases/schedule.h"

namespace isobar::agent {

/// Runs this host's part of every schedule: the paths that start here. Each host works that out
/// from the same map, so a schedule needs no leader.
class Timetable {
 public:
  Timetable(Core& core, MapKeeper& maps, Logbook& logbook, Alarm& alarm);

  void list_duties(wire::WatchReply& reply) const;

 private:
  /// One path of one schedule.
  struct Duty {
    leases::Schedule schedule;
    std::string to;
    Bytes share;
    leases::DailyBudget budget;
    Instant due;
    bool is_planned = false;
    bool is_running = false;
    std::stop_source stop;
    std::string failure;
  };

  void plan();
  void assign(const leases::Schedule& schedule, const std::string& to, Bytes share);
  Task<> run_forever();
  Task<> perform(Duty& duty);
  Task<> probe(Duty& duty, bool is_heavy, tuning::Measurement& result);
  Task<> run_program(Duty& duty, tuning::Measurement& result);
  Task<> teach_map(const tuning::Measurement& measurement);
  Party::Terms terms_for(const Duty& duty) const;
  void settle(Duty& duty, Bytes sent, bool was_heavy, std::string failure);

  Core& core_;
  MapKeeper& maps_;
  Logbook& logbook_;
  Alarm& alarm_;
  std::map<std::pair<std::string, std::string>, Duty> duties_;  // By schedule and destination.
  Random random_{os::random_seed()};
  bool has_schedules_ = false;
  bool is_stale_ = true;
  std::uint64_t map_version_ = 0;
  std::vector<std::string> live_;
  transport::Event changed_;
  Announcer::Subscription on_charter_;
};

}  // namespace isobar::agent

#pragma once

#include <span>

#include "base/error.h"
#include "leases/schedule.h"
#include "tuning/problems.h"

namespace isobar::formats {

/// All that `isobar probe` finds: one measurement for each sender.
struct ProbeReport {
  std::vector<tuning::Measurement> paths;
  std::vector<std::string> changes;  ///< What the probe led to on the map.

  /// The one path, or several as one whose flows are the senders.
  tuning::Measurement whole() const;
};

/// The probes of a grid, as `isobar watch` shows them.
struct Activity {
  struct Duty {
    std::string schedule;
    std::string from;
    std::string to;
    WallTime probed_at;
    Bytes spent;  ///< Today.
    Bytes share;
    std::string failure;
  };
  struct Session {
    std::string host;
    std::string purpose;
    std::string user;
    std::string coordinator;
    Seconds age{};
    bool is_waiting = false;
    std::vector<std::string> leases;
    Bytes sent;
  };

  bool is_stopped = false;
  std::vector<leases::Schedule> schedules;
  std::vector<Duty> duties;
  std::vector<Session> sessions;
  std::map<std::string, std::map<std::string, Bytes>> sent_today;  ///< By purpose, then by host.
};

/// `silent` are the hosts that could not be asked.
using Silent = std::vector<std::string>;

std::string probe_to_json(const ProbeReport& report);
std::string finding_to_json(const tuning::Finding& finding);
std::string event_to_json_line(const tuning::Event& event);
std::string findings_to_json(std::span<const tuning::Finding> findings, const Silent& silent);
std::string problems_to_json(std::span<const tuning::Problem> problems, const Silent& silent);
std::string measurements_to_json(std::span<const tuning::Measurement> all, const Silent& silent);
std::string events_to_json(std::span<const tuning::Event> events, const Silent& silent);
std::string activity_to_json(const Activity& activity, const Silent& silent);

}  // namespace isobar::formats

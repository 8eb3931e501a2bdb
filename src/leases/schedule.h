#pragma once

#include <map>
#include <string>
#include <vector>

#include "access/charter.h"

namespace isobar::leases {

/// Probes that a clique of hosts repeats by itself. An admin lays it down as a setting of the grid.
struct Schedule {
  std::string name;
  std::vector<std::string> hosts;  ///< Empty for all.
  Seconds period = 1h;
  Bytes daily_budget{1'000'000'000};
  bool is_light = false;
  std::string iperf3;                ///< A server that each host probes, as `HOST[:PORT]`.
  std::vector<std::string> command;  ///< To run on each path, in place of a probe.
  Seconds timeout = 60s;             ///< Of the command.

  bool includes(const std::string& host) const;
  /// `ping`, `tcp`, `iperf3` or `command`.
  std::string method() const;
};

struct Server {
  std::string host;
  std::uint16_t port = 5201;
};
/// Reads Schedule::iperf3, or throws Error.
Server split_server(std::string_view text);

/// A schedule as users write it: hosts, every, budget, light, iperf3 and timeout.
struct ScheduleText {
  std::map<std::string, std::string> options;
  std::vector<std::string> command;

  bool operator==(const ScheduleText&) const = default;
};

/// Throws Error on anything that makes no sense.
Schedule parse_schedule(const std::string& name, const ScheduleText& text);

access::Decree decree_of(const std::string& name, const ScheduleText& text);
/// Null if there is no such schedule.
const access::Decree* find_schedule(const access::Charter& charter, const std::string& name);
/// Without any that cannot be read.
std::vector<Schedule> schedules_in(const access::Charter& charter);

/// While it holds, no schedule runs. Each new version also ends the probes that are under way.
access::Decree stop_decree();
/// Its version, or zero if probes are not stopped.
std::uint64_t stop_version(const access::Charter& charter);

}  // namespace isobar::leases

#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "base/units.h"
#include "jobs/arguments.h"

// GNU parallel's job log, so that either program can resume what the other began.
namespace isobar::jobs {

inline constexpr std::string_view log_heading =
    "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n";

struct LogRow {
  std::uint64_t sequence = 0;
  std::string host;
  WallTime start;
  Seconds run_time{};
  Bytes sent;
  Bytes received;
  int code = 0;
  std::uint32_t signal = 0;
  std::string command;
};

std::string to_line(LogRow row);

/// The tasks that a log says need not run again.
class LoggedTasks {
 public:
  LoggedTasks() = default;
  /// A last line with no end was cut short, and does not count. Throws Error on what is no log.
  LoggedTasks(std::string_view log, bool repeats_failed);

  /// Throws Error if the log has another task under that number, as when the input has changed.
  bool has(std::uint64_t sequence, const std::vector<std::string>& command,
           const Arguments& arguments) const;

 private:
  std::unordered_map<std::uint64_t, std::string> commands_;
};

}  // namespace isobar::jobs

#pragma once

#include "broadcast/copy_report.h"
#include "client/client.h"

namespace isobar::wire {
class Ware;
}

namespace isobar::client {

struct CopySource {
  std::string host;  ///< Empty for this machine, and `grid` for a named file.
  std::string path;
  bool is_gathered = false;                ///< It goes into a folder that is named after its host.
  std::shared_ptr<const wire::Ware> ware;  ///< If so, it comes from the host's cache.
};

struct CopyProgress {
  Bytes done;
  Bytes total;
  Bytes sent;
  std::optional<Seconds> left;
};

struct CopyRequest {
  std::vector<CopySource> sources;
  std::vector<std::string> hosts;  ///< Those that receive. Empty for this machine.
  std::string path;
  std::vector<std::string> excludes;
  bool is_recursive = false;
  bool compares_content = false;
  bool is_dry_run = false;
  Bandwidth limit = Bandwidth::unlimited();
  std::string reservation;  ///< The id of one of the user's, whose rate it goes at.
  std::function<void(const CopyProgress&)> on_progress;
  /// In a dry run, for each path that would be written.
  std::function<void(const std::string& host, const std::string& path)> on_change;
};

using broadcast::CopyOutcome;
using broadcast::CopyReport;

/// Throws Error if it cannot start. Paths on this machine are read and written by this process.
CopyReport copy(Client& client, const CopyRequest& request);

}  // namespace isobar::client

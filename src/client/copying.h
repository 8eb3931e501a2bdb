#pragma once

#include "client/client.h"

namespace isobar::client {

struct CopySource {
  std::string host;  ///< Empty for this machine.
  std::string path;
  bool is_gathered = false;  ///< It goes into a folder that is named after its host.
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
  std::function<void(const CopyProgress&)> on_progress;
  /// In a dry run, for each path that would be written.
  std::function<void(const std::string& host, const std::string& path)> on_change;
};

/// What one host got from one source. An empty name is this machine.
struct CopyOutcome {
  std::string from;
  std::string to;
  std::string relay;        ///< Who passed it on, if not the source.
  std::string shared_with;  ///< Who wrote it, if the two hosts share the folder.
  std::uint64_t copied_files = 0;
  std::uint64_t skipped_files = 0;
  Bytes copied;
  Bytes skipped;
  std::uint32_t streams = 0;
  bool is_complete = false;
};

struct CopyReport {
  std::vector<CopyOutcome> outcomes;
  std::vector<Error> failures;  ///< None only if everything is everywhere.
  Bytes sent;                   ///< By the sources, after compression.
  Seconds duration{};
  std::optional<Seconds> predicted;  ///< None if the map lacks the paths.
};

/// Throws Error if it cannot start. Paths on this machine are read and written by this process.
CopyReport copy(Client& client, const CopyRequest& request);

}  // namespace isobar::client

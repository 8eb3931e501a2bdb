#pragma once

#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace isobar::broadcast {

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

/// A file or folder under `grid:`.
struct NamedFile {
  std::string path;
  bool is_folder = false;
  Bytes size;
  WallTime stored_at;
  std::uint32_t replicas = 0;        ///< How many it should have.
  std::vector<std::string> holders;  ///< Those that answer.
};

}  // namespace isobar::broadcast

#pragma once

#include <sys/stat.h>

#include "os/fd.h"
#include "wire/transfer.pb.h"

namespace isobar::transfer {

using Stat = struct stat;

/// Opens a path as a user typed it. Empty, with errno set, if it cannot. A guest is kept from the
/// links in /proc, which would lead to the agent's own open files.
os::Fd open_named(const std::string& path, int flags, bool is_guest);

/// The failure in errno, of an attempt to `verb` that path.
Error file_error(std::string_view verb, std::string_view path);

/// Whether the file has the entry's size and time.
bool is_as_offered(const Stat& status, const wire::Entry& entry);

/// The folders under a root, reached without following any link.
class Folders {
 public:
  explicit Folders(os::Fd root = {}) : root_{std::move(root)} {}

  /// Negative, with errno set, if it cannot be reached. Valid until the next call.
  int open(std::string_view path);

 private:
  os::Fd root_;
  std::string last_path_;
  os::Fd last_;
};

}  // namespace isobar::transfer

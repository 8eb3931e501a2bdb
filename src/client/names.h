#pragma once

#include "client/copying.h"
#include "client/inquiries.h"

// Named files: `grid:/PATH`, each user's own. Calls block, and throw Error.
namespace isobar::client {

using broadcast::NamedFile;

struct Naming {
  std::vector<std::string> sources;  ///< Each is `PATH`, `HOST:PATH` or `grid:/PATH`.
  std::string path;
  std::vector<std::string> excludes;
  bool is_recursive = false;
  bool is_dry_run = false;
  std::uint32_t replicas = 0;  ///< Zero for as many as before, or two.
  std::string where;           ///< Which hosts may hold them.
};

/// By the path rules of a copy, but a name is replaced as a whole.
Gathered<NamedFile> name_files(Client& client, const Naming& request);
/// Those at or under the path, or with a last slash what a named folder holds.
Gathered<NamedFile> list_names(Client& client, const std::string& path);
Gathered<NamedFile> remove_names(Client& client, const std::string& path, bool is_recursive);

}  // namespace isobar::client

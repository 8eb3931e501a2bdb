#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "os/files.h"

namespace isobar::deploy {

/// The builds of isobar that can be copied to hosts. Any thread may ask.
class Programs {
 public:
  struct Build {
    os::path file;
    std::string digest;
    std::string packed;  ///< In gzip's format.
  };

  /// This very program, and `others`, each written `ARCHITECTURE=FILE`.
  explicit Programs(const std::vector<std::string>& others);

  /// These take what `uname -sm` prints, and throw Error if there is no build for it.
  const std::string& digest_for(const std::string& system);
  const std::string& packed_for(const std::string& system);

 private:
  Build& build_for(const std::string& system);

  std::mutex mutex_;
  std::map<std::string, Build> builds_;
};

}  // namespace isobar::deploy

#pragma once

#include <string>
#include <vector>

#include "base/key_id.h"
#include "base/units.h"

namespace isobar::access {

/// One signed request that a host was given, and what came of it.
struct AuditEntry {
  WallTime time;
  std::string host;
  std::string user;
  KeyId key;
  bool is_delegate = false;
  std::string action;
  std::vector<std::string> words;
  std::string outcome;
  bool was_refused = false;
};

}  // namespace isobar::access

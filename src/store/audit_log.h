#pragma once

#include <string>
#include <vector>

#include "store/database.h"

namespace isobar::store {

/// Who asked this host for what. Refusals are counted apart, so that they cannot push the rest out.
class AuditLog {
 public:
  static constexpr int most_entries = 100'000;
  static constexpr int most_refusals = 10'000;

  /// Finds an entry again.
  struct Place {
    bool was_refused = false;
    double number = 0;
  };

  static const char* schema();
  explicit AuditLog(Database& database) : database_{database} {}

  Place add(WallTime time, std::string_view user, bool was_refused, std::string_view entry);
  void replace(Place place, std::string_view entry);
  /// The newest first. With an empty `user`, everyone's.
  std::vector<std::string> entries(WallTime since, std::string_view user, std::uint32_t most);

 private:
  Database& database_;
};

}  // namespace isobar::store

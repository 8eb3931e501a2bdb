#pragma once

#include <string>
#include <vector>

#include "store/database.h"

namespace isobar::store {

/// What a host keeps of its paths. Each kind is bounded, and its oldest give way.
class Records {
 public:
  enum class Kind : std::uint8_t { measurement, finding, event, budget };
  static constexpr std::uint32_t most_of_a_kind = 20'000;

  static const char* schema();
  explicit Records(Database& database) : database_{database} {}

  void add(Kind kind, std::string_view key, WallTime time, std::string_view record);
  /// In place of those with the same key.
  void replace(Kind kind, std::string_view key, WallTime time, std::string_view record);
  /// Newest first. An empty key stands for all.
  std::vector<std::string> latest(Kind kind, std::string_view key = {}, WallTime since = {},
                                  std::uint32_t most = most_of_a_kind);

 private:
  Database& database_;
};

}  // namespace isobar::store

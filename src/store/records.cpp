#include "store/records.h"

namespace isobar::store {

const char* Records::schema() {
  return R"(CREATE TABLE records (kind REAL, number REAL, key BLOB NOT NULL, time REAL NOT NULL,
                                  record BLOB NOT NULL, PRIMARY KEY (kind, number));)";
}

void Records::add(Kind kind, std::string_view key, WallTime time, std::string_view record) {
  const auto code = static_cast<int>(kind);
  double number = 1;
  {
    Database::Rows last = database_.query("SELECT max(number) FROM records WHERE kind = ?", code);
    if (last.next()) number += last.number(0);
  }
  database_.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?)", code, number, key,
                    time.time_since_epoch().count(), record);
  database_.execute("DELETE FROM records WHERE kind = ? AND number <= ?", code,
                    number - most_of_a_kind);
}

void Records::replace(Kind kind, std::string_view key, WallTime time, std::string_view record) {
  if (database_.execute("UPDATE records SET time = ?, record = ? WHERE kind = ? AND key = ?",
                        time.time_since_epoch().count(), record, static_cast<int>(kind), key) == 0)
    add(kind, key, time, record);
}

std::vector<std::string> Records::latest(Kind kind, std::string_view key, WallTime since,
                                         std::uint32_t most) {
  Database::Rows rows = database_.query(
      "SELECT record FROM records WHERE kind = ? AND time >= ? AND (? OR key = ?) "
      "ORDER BY number DESC LIMIT ?",
      static_cast<int>(kind), since.time_since_epoch().count(), key.empty(), key, most);
  std::vector<std::string> found;
  while (rows.next()) found.push_back(rows.bytes(0));
  return found;
}

}  // namespace isobar::store

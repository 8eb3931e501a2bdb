#include "store/audit_log.h"

namespace isobar::store {

const char* AuditLog::schema() {
  return R"(CREATE TABLE audit (was_refused REAL, number REAL, time REAL NOT NULL, user BLOB NOT NULL,
                                entry BLOB NOT NULL, PRIMARY KEY (was_refused, number)) WITHOUT ROWID;)";
}

AuditLog::Place AuditLog::add(WallTime time, std::string_view user, bool was_refused,
                              std::string_view entry) {
  Place place{was_refused};
  {
    Database::Rows last =
        database_.query("SELECT max(number) FROM audit WHERE was_refused = ?", was_refused);
    place.number = last.next() ? last.number(0) + 1 : 1;
  }
  database_.execute("INSERT INTO audit VALUES (?, ?, ?, ?, ?)", was_refused, place.number,
                    time.time_since_epoch().count(), user, entry);
  database_.execute("DELETE FROM audit WHERE was_refused = ? AND number <= ?", was_refused,
                    place.number - (was_refused ? most_refusals : most_entries));
  return place;
}

void AuditLog::replace(Place place, std::string_view entry) {
  database_.execute("UPDATE audit SET entry = ? WHERE was_refused = ? AND number = ?", entry,
                    place.was_refused, place.number);
}

std::vector<std::string> AuditLog::entries(WallTime since, std::string_view user,
                                           std::uint32_t most) {
  Database::Rows rows = database_.query(
      "SELECT entry FROM audit WHERE time >= ? AND (? OR user = ?) ORDER BY time DESC LIMIT ?",
      since.time_since_epoch().count(), user.empty(), user, most);
  std::vector<std::string> found;
  while (rows.next()) found.push_back(rows.bytes(0));
  return found;
}

}  // namespace isobar::store

#include "store/history.h"

namespace isobar::store {

const char* History::schema() {
  return "CREATE TABLE samples (series BLOB, time REAL, value REAL NOT NULL, "
         "PRIMARY KEY (series, time)) WITHOUT ROWID;";
}

void History::add_sample(std::string_view series, Sample sample) {
  database_.execute("REPLACE INTO samples VALUES (?, ?, ?)", series,
                    sample.time.time_since_epoch().count(), sample.value);
}

std::vector<Sample> History::samples(std::string_view series) {
  std::vector<Sample> samples;
  Database::Rows rows =
      database_.query("SELECT time, value FROM samples WHERE series = ? ORDER BY time", series);
  while (rows.next()) samples.push_back({WallTime{Seconds{rows.number(0)}}, rows.number(1)});
  return samples;
}

std::vector<std::string> History::series() {
  std::vector<std::string> names;
  Database::Rows rows = database_.query("SELECT DISTINCT series FROM samples ORDER BY series");
  while (rows.next()) names.push_back(rows.bytes(0));
  return names;
}

void History::prune() {
  for (const std::string& name : series()) {
    database_.execute(
        "DELETE FROM samples WHERE series = ?1 AND time <= "
        "(SELECT time FROM samples WHERE series = ?1 ORDER BY time DESC LIMIT 1 OFFSET ?2)",
        name, samples_per_series);
  }
}

}  // namespace isobar::store

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "os/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace isobar::store {

/// A SQLite file that this process holds alone. Failures throw Error.
class Database {
 public:
  /// The rows of a running statement.
  class Rows {
   public:
    Rows(Database& database, sqlite3_stmt* statement)
        : database_{database}, statement_{statement} {}
    Rows(const Rows&) = delete;
    ~Rows();

    bool next();
    std::string bytes(int column) const;
    double number(int column) const;

   private:
    Database& database_;
    sqlite3_stmt* statement_;
  };

  explicit Database(os::path file);

  /// Strings are bound as blobs, numbers as reals.
  template <class... Values>
  Rows query(std::string_view sql, const Values&... values) {
    sqlite3_stmt* const statement = prepare(sql);
    [[maybe_unused]] int position = 0;
    (bind(statement, ++position, values), ...);
    return {*this, statement};
  }

  /// Returns the number of rows that changed.
  template <class... Values>
  int execute(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }

  /// Several statements, with no values and no rows.
  void run_script(const char* sql);
  bool is_in_transaction() const;
  const os::path& file() const { return file_; }

 private:
  sqlite3_stmt* prepare(std::string_view sql);
  void bind(sqlite3_stmt* statement, int position, std::string_view bytes);
  void bind(sqlite3_stmt* statement, int position, double number);
  int changes() const;
  void check(int result) const;

  os::path file_;
  std::shared_ptr<sqlite3> handle_;
  std::map<std::string, std::shared_ptr<sqlite3_stmt>, std::less<>> statements_;
};

}  // namespace isobar::store

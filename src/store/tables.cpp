#include "store/tables.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace isobar::store {
namespace {

constexpr const char* schema = R"(
  CREATE TABLE settings (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
  CREATE TABLE hosts (id BLOB PRIMARY KEY, host BLOB NOT NULL) WITHOUT ROWID;
  CREATE TABLE tokens (digest BLOB PRIMARY KEY, uses_left REAL NOT NULL, expires REAL NOT NULL,
                       grant_ BLOB NOT NULL) WITHOUT ROWID;
  CREATE TABLE nonces (nonce BLOB PRIMARY KEY, expires REAL NOT NULL) WITHOUT ROWID;
  CREATE TABLE notices (key BLOB PRIMARY KEY, notice BLOB NOT NULL);
  CREATE TABLE resources (key BLOB PRIMARY KEY, resource BLOB NOT NULL);
  CREATE TABLE accounts (user BLOB PRIMARY KEY, uid REAL NOT NULL UNIQUE) WITHOUT ROWID;
)";

constexpr Seconds token_memory = 30 * 24h;  // So that an old token is called expired, not unknown.
constexpr Seconds nonce_memory = 24h;       // In case the clock is set back.

double seconds(WallTime time) { return time.time_since_epoch().count(); }

std::vector<std::string> first_column(Database::Rows rows) {
  std::vector<std::string> values;
  while (rows.next()) values.push_back(rows.bytes(0));
  return values;
}

int stored_version(Database& database) {
  Database::Rows rows = database.query("PRAGMA user_version");
  return rows.next() ? static_cast<int>(rows.number(0)) : 0;
}

[[noreturn]] void refuse_token(std::string_view reason) {
  throw Error{ErrorCode::refused, fmt::format("the token {}", reason),
              "get a new one with `isobar invite`"};
}

}  // namespace

Tables::Tables(Database& database) : database_{database} {
  const int version = stored_version(database);
  if (version == 0) {
    database.run_script(fmt::format("BEGIN; {} {} {} {} {} PRAGMA user_version = {}; COMMIT;",
                                    schema, AuditLog::schema(), History::schema(),
                                    Records::schema(), JobJournal::schema(), format_version)
                            .c_str());
  }
  if (version > format_version) {
    throw Error{ErrorCode::bad_input,
                fmt::format("{} has format {}, and this isobar reads up to {}",
                            quoted(database.file().native()), version, format_version),
                "upgrade isobar on this host"};
  }
}

std::optional<std::string> Tables::setting(std::string_view key) {
  Database::Rows rows = database_.query("SELECT value FROM settings WHERE key = ?", key);
  return rows.next() ? std::optional{rows.bytes(0)} : std::nullopt;
}

void Tables::put_setting(std::string_view key, std::string_view value) {
  database_.execute("REPLACE INTO settings VALUES (?, ?)", key, value);
}

std::vector<std::string> Tables::hosts() {
  return first_column(database_.query("SELECT host FROM hosts"));
}

void Tables::put_host(std::string_view id, std::string_view host) {
  database_.execute("REPLACE INTO hosts VALUES (?, ?)", id, host);
}

void Tables::add_token(std::string_view digest, std::uint32_t uses, WallTime expires,
                       std::string_view grant) {
  database_.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)", digest, uses,
                    seconds(expires), grant);
}

std::string Tables::spend_token(std::string_view digest, WallTime now) {
  std::string grant;
  {
    Database::Rows rows =
        database_.query("SELECT uses_left, expires, grant_ FROM tokens WHERE digest = ?", digest);
    if (!rows.next()) refuse_token("is not known to this grid");
    if (rows.number(0) < 1) refuse_token("has been used up");
    if (rows.number(1) < seconds(now)) refuse_token("has expired");
    grant = rows.bytes(2);
  }
  database_.execute(
      "UPDATE tokens SET uses_left = uses_left - 1, grant_ = iif(uses_left > 1, grant_, x'') WHERE "
      "digest = ?",
      digest);
  return grant;
}

void Tables::spend_nonce(std::string_view nonce, WallTime expires) {
  if (database_.execute("INSERT OR IGNORE INTO nonces VALUES (?, ?)", nonce, seconds(expires)) ==
      0) {
    throw Error{ErrorCode::refused, "the signed request has already been used here",
                "run the command again"};
  }
}

std::vector<std::string> Tables::notices() {
  return first_column(database_.query("SELECT notice FROM notices"));
}

void Tables::put_notice(std::string_view key, std::string_view notice) {
  database_.execute("REPLACE INTO notices VALUES (?, ?)", key, notice);
}

std::vector<std::string> Tables::resources() {
  return first_column(database_.query("SELECT resource FROM resources"));
}

void Tables::put_resource(std::string_view key, std::string_view resource) {
  database_.execute("DELETE FROM resources WHERE key = ?", key);
  if (!resource.empty()) database_.execute("INSERT INTO resources VALUES (?, ?)", key, resource);
}

std::optional<std::uint32_t> Tables::account_of(std::string_view user) {
  Database::Rows rows = database_.query("SELECT uid FROM accounts WHERE user = ?", user);
  return rows.next() ? std::optional{static_cast<std::uint32_t>(rows.number(0))} : std::nullopt;
}

bool Tables::is_account_given(std::uint32_t uid) {
  return database_.query("SELECT 1 FROM accounts WHERE uid = ?", uid).next();
}

void Tables::give_account(std::string_view user, std::uint32_t uid) {
  database_.execute("REPLACE INTO accounts VALUES (?, ?)", user, uid);
}

void Tables::prune(WallTime now) {
  database_.execute("DELETE FROM tokens WHERE expires < ?", seconds(now - token_memory));
  database_.execute("DELETE FROM nonces WHERE expires < ?", seconds(now - nonce_memory));
}

}  // namespace isobar::store

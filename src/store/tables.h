#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/audit_log.h"
#include "store/history.h"
#include "store/job_journal.h"
#include "store/records.h"

namespace isobar::store {

/// Everything that an agent keeps. Values that are strings are messages that `wire` encoded.
class Tables {
 public:
  static constexpr int format_version = 1;

  /// Creates the tables in an empty database. Throws Error on one from a later version.
  explicit Tables(Database& database);

  std::optional<std::string> setting(std::string_view key);
  void put_setting(std::string_view key, std::string_view value);

  std::vector<std::string> hosts();
  void put_host(std::string_view id, std::string_view host);

  void add_token(std::string_view digest, std::uint32_t uses, WallTime expires,
                 std::string_view grant);
  /// Counts one use and returns the grant. Throws Error if the token is unknown, expired or spent.
  std::string spend_token(std::string_view digest, WallTime now);

  /// Throws Error if the nonce was seen before.
  void spend_nonce(std::string_view nonce, WallTime expires);

  /// Each is a signed decree.
  std::vector<std::string> notices();
  void put_notice(std::string_view key, std::string_view notice);

  std::vector<std::string> resources();
  /// An empty one removes it.
  void put_resource(std::string_view key, std::string_view resource);

  /// The uid that the user has had from the pool, if any.
  std::optional<std::uint32_t> account_of(std::string_view user);
  bool is_account_given(std::uint32_t uid);
  void give_account(std::string_view user, std::uint32_t uid);

  AuditLog& audit() { return audit_; }
  JobJournal& jobs() { return jobs_; }
  History& history() { return history_; }
  Records& records() { return records_; }

  /// Drops what has expired.
  void prune(WallTime now);

 private:
  Database& database_;
  AuditLog audit_{database_};
  JobJournal jobs_{database_};
  History history_{database_};
  Records records_{database_};
};

}  // namespace isobar::store

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/rights.h"
#include "base/error.h"
#include "client/home.h"
#include "directory/directory.h"
#include "mapper/survey.h"

namespace isobar::client {

struct Invitation {
  std::uint32_t uses = 1;
  Seconds lifetime = 24h;
  std::string user;  ///< Empty to invite hosts.
  access::Rights rights;
};

/// Rights that a user lends to whoever has the token.
struct Loan {
  access::Rights rights;
  Seconds lifetime = 12h;
  directory::Selection hosts;  ///< Empty for any.
};

struct SurveyRequest {
  std::vector<std::string> hosts;
  std::vector<mapper::Allowance> allowances;  ///< Senders are places in `hosts`.
  bool is_update = false;
  bool rates_only = false;
  std::function<void(const mapper::SurveyProgress&, bool is_waiting)> on_progress;
};

struct SurveyReport {
  mapper::SurveyResult result;
  bool was_published = false;
  std::size_t unmapped_hosts = 0;  ///< That the grid's map had before, and now lacks.
};

class Link;

/// The grid as one user reaches it: through the home's own agent, or else a remote one.
/// Calls block, and throw Error.
class Client {
 public:
  /// With a `host`, only through that one of the home's agents.
  explicit Client(const Home& home, const std::string& host = "");
  explicit Client(std::unique_ptr<Link> link);
  ~Client();

  /// For the calls that live in other headers of this folder.
  Link& link() { return *link_; }

  /// As it was at the first call, or at the first after a change that this client made.
  const directory::Directory& directory();
  const std::vector<directory::Host>& hosts() { return directory().hosts(); }
  /// Throws Error if it selects none. With no lists, it chooses among those that may answer.
  std::vector<std::string> names_of(const directory::Selection& selection);
  /// None before the first survey.
  std::optional<network::Map> map();

  /// Throws Error unless the home has credentials with that right.
  void require(access::Right right);

  std::string invite(const Invitation& invitation);
  /// A token that needs no issuer.
  std::string delegate(const Loan& loan);
  SurveyReport survey(const SurveyRequest& request);

 private:
  std::unique_ptr<Link> link_;
};

/// Gives the home the credentials that the token in `text` stands for, and returns the user's name.
std::string login(const Home& home, std::string_view text);

}  // namespace isobar::client

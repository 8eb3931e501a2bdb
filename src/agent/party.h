#pragma once

#include <functional>
#include <map>
#include <memory>

#include "agent/core.h"
#include "network/map.h"

namespace isobar::agent {

/// The coordinator's end of a measuring session: a stream to each host, and the leases they hold.
/// Dropping it ends the session everywhere.
class Party {
 public:
  struct Member {
    directory::Host host;
    std::vector<std::string> leases;
    std::unique_ptr<Stream> stream;
    std::optional<Error> loss;  ///< Why it takes no further part.
    Instant asked_at;           ///< Of its latest order.
    Instant answered_at;
  };
  using Orders = std::map<HostIndex, wire::Order>;
  using Reports = std::map<HostIndex, wire::Report>;

  /// Members are numbered as in `names`; arbiters of links between them come after.
  /// `caller` is whoever asked: the session is called off when that stream ends.
  Party(Core& core, const Stream& caller, const std::vector<std::string>& names,
        const network::Map* map);

  /// Opens the session on each host and takes all its leases, waiting its turn if need be.
  Task<> assemble(const wire::Warrant& warrant, std::function<void()> on_waiting);
  /// Members that fail or do not report in time are marked as lost, and have no report.
  Task<> exchange(const Orders& orders, Seconds patience, Reports& reports);

  const std::vector<Member>& members() const { return *members_; }
  const std::string& name(HostIndex member) const { return members()[member].host.record->name; }

 private:
  Task<> enlist(Member& member, const wire::Request& request);
  Task<> order(HostIndex index, const wire::Order& order, Seconds patience, Reports& reports);
  static Task<> renew_forever(std::weak_ptr<std::vector<Member>> members);

  Core& core_;
  const Stream& caller_;
  std::shared_ptr<std::vector<Member>> members_ = std::make_shared<std::vector<Member>>();
};

}  // namespace isobar::agent

#pragma once

#include <functional>
#include <map>
#include <memory>

#include "agent/core.h"
#include "leases/turn.h"
#include "network/map.h"

namespace isobar::agent {

/// Whether an admin has stopped all probes since leases::stop_version() was that.
bool was_stopped_since(const Core& core, std::uint64_t version);
Error probes_stopped();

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

  struct Terms {
    std::string purpose;
    std::function<bool()> is_wanted;  ///< The session is called off once it is not.
    wire::Warrant warrant;
    std::string schedule;      ///< In place of a warrant.
    bool is_light = false;     ///< It only pings, and so takes no lease.
    bool leaves_grid = false;  ///< Its load goes to a server that has no agent.
    std::function<void()> on_waiting;
  };
  /// For whoever asked on that stream, and for as long as it lasts.
  static Terms on_behalf_of(const Stream& caller, std::string purpose,
                            const wire::Warrant& warrant);

  /// Members are numbered as in `names`; arbiters of links between them come after.
  Party(Core& core, Terms terms, const std::vector<std::string>& names, const network::Map* map);

  /// Opens the session on each host and takes all its leases, waiting its turn if need be.
  Task<> assemble();
  /// Makes sure that the leases outlast a load of that length.
  Task<> cover(Seconds length);
  /// Members that fail or do not report in time are marked as lost, and have no report.
  Task<> exchange(const Orders& orders, Seconds patience, Reports& reports);

  const std::vector<Member>& members() const { return *members_; }
  const std::string& name(HostIndex member) const { return members()[member].host.record->name; }

 private:
  Task<> enlist(Member& member, const wire::Request& request);
  Task<> order(HostIndex index, const wire::Order& order, Seconds patience, Reports& reports);
  Task<> take_leases(Seconds length);
  static Task<> renew_forever(std::weak_ptr<std::vector<Member>> members,
                              std::function<bool()> is_wanted);

  Core& core_;
  Terms terms_;
  std::uint64_t stop_version_;
  std::shared_ptr<std::vector<Member>> members_;
  leases::Turn turn_;
};

}  // namespace isobar::agent

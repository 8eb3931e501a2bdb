#pragma once

#include "access/policy.h"
#include "agent/peers.h"
#include "gossip/membership.h"
#include "store/store.h"
#include "wire/messages.h"
#include "wire/warrant.h"

namespace isobar::agent {

using transport::Stream;
using transport::Task;

/// What every service of an agent works with. All of it belongs to the control loop.
struct Core {
  transport::Loop& loop;
  store::Store& store;
  access::HostPolicy policy;
  gossip::Membership membership;
  Peers peers;
  wire::WarrantReader warrants;
  std::shared_ptr<transport::Connection> to_self;
  std::uint32_t running = 0;  ///< Commands.

  const directory::HostRecord& self() const { return membership.self(); }
  std::vector<directory::Host> hosts() const { return membership.hosts(os::now()); }
  /// What this host senses now. Others hear of it once it differs enough.
  void report(const directory::Status& status) { membership.on_status(status, os::now()); }
  /// Throws Error if the host is not in the directory.
  directory::Host host(const HostId& id) const;
  /// A stream to any live host, this one included.
  Task<Stream> open(directory::Host host);
  /// The directory, as an answer.
  wire::Reply describe() const;

  /// Runs `work` on the store's thread and waits for its commit.
  Task<> in_store(store::Store::Work work,
                  store::Durability durability = store::Durability::process);
  /// Checks a signed request for `action`, and uses it up on this host.
  Task<wire::Verified> authorise(const wire::Warrant& warrant, wire::Claim::ActionCase action,
                                 const KeyId& presenter);
  /// The same check without using it up, for a host that only passes it on.
  wire::Verified verify(const wire::Warrant& warrant, wire::Claim::ActionCase action);
};

}  // namespace isobar::agent

#pragma once

#include <set>

#include "agent/core.h"
#include "wire/wares.pb.h"

namespace isobar::agent {

/// A permit whose signature has been checked.
struct Pass {
  wire::Warrant warrant;
  wire::Permit permit;
  access::Identity user;
  std::set<HostId> hosts;
  std::string id;  ///< Fit for a file's name.

  bool admits(const HostId& host, const std::string& owner) const;
  bool admits(const access::Identity& peer) const {
    return peer.role == access::Role::host && admits(peer.key, peer.owner);
  }
};
using PassPointer = std::shared_ptr<const Pass>;

/// Reads permits. A farm shows the same one for each task, so the latest are remembered.
class Passes {
 public:
  explicit Passes(Core& core) : core_{core} {}

  /// Throws Error unless it is in force, and its signer may have files on this host.
  PassPointer check(const wire::Warrant& warrant);
  /// Checks only the signature.
  PassPointer read(const wire::Warrant& warrant);

 private:
  Core& core_;
  std::map<std::string, PassPointer> known_;
};

}  // namespace isobar::agent

#pragma once

#include <map>
#include <span>

#include "access/policy.h"
#include "transport/certificates.h"
#include "wire/control.pb.h"

namespace isobar::wire {

/// Signs the action in `claim`, for one use by `carrier` at each of `targets`.
Warrant sign(Claim claim, const transport::Credentials& user, const KeyId& carrier,
             std::span<const HostId> targets, WallTime now,
             Seconds lifetime = access::request_lifetime);

struct Verified {
  access::Identity user;
  access::Terms terms;
  Claim claim;
};

/// Checks who signed a warrant. Whether they may do what it asks is for `access` to say.
class WarrantReader {
 public:
  explicit WarrantReader(const KeyId& authority) : authority_{authority} {}
  Verified read(const Warrant& warrant, WallTime now);

 private:
  struct Signer {
    access::Identity identity;
    transport::Key key;
    WallTime checked_at;
  };
  const Signer& signer_of(const transport::Chain& chain, WallTime now);

  KeyId authority_;
  std::map<transport::Chain, Signer>
      signers_;  // Checking a chain costs more than running a command.
};

}  // namespace isobar::wire

#pragma once

#include "agent/issuer.h"

namespace isobar::agent {

/// Gets this host a new certificate when a third of the old one's life has gone, or its signer has
/// been revoked.
class Renewer {
 public:
  Renewer(Core& core, const Issuer& issuer, std::string tunnel, transport::Credentials credentials);

  WallTime expires() const { return own_.expires; }

 private:
  WallTime due() const;
  Task<> keep_renewing();
  Task<> renew_at(directory::Host issuer);

  Core& core_;
  const Issuer& issuer_;
  std::string tunnel_;
  transport::Credentials credentials_;
  access::Identity own_;
  transport::Event charter_changed_;
  Announcer::Subscription on_charter_;
};

}  // namespace isobar::agent

#pragma once

#include <map>

#include "agent/core.h"

namespace isobar::agent {

/// Keeps tokens, counts their uses, signs the hosts that present them, and renews their
/// certificates.
class Issuer {
 public:
  Issuer(Core& core, std::optional<transport::Credentials> credentials)
      : core_{core}, credentials_{std::move(credentials)} {}

  Task<> serve_appointment(Stream& stream, const wire::Warrant& warrant);
  Task<> serve_invite(Stream& stream, const wire::Warrant& warrant);
  Task<> serve_redeem(Stream& stream, const wire::Redeem& request);
  /// A new certificate for the same key is of no use to anyone else, so a stranger may ask.
  wire::Reply renew(const wire::Renew& request) const;

 private:
  /// Throws Error unless this host is an issuer.
  transport::Credentials credentials() const;
  access::Identity subject_for(std::string name, std::string owner) const;

  Core& core_;
  std::optional<transport::Credentials> credentials_;
  std::map<std::string, Instant> joining_;  // Store's thread only: names not yet in the directory.
};

}  // namespace isobar::agent

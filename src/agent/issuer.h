#pragma once

#include <map>

#include "agent/core.h"

namespace isobar::agent {

/// Keeps tokens, counts their uses, and signs the hosts that present them.
class Issuer {
 public:
  Issuer(Core& core, std::optional<transport::Credentials> credentials)
      : core_{core}, credentials_{std::move(credentials)} {}

  Task<> serve_invite(Stream& stream, const wire::Warrant& warrant);
  Task<> serve_redeem(Stream& stream, const wire::Redeem& request);

 private:
  const transport::Credentials& credentials() const;

  Core& core_;
  std::optional<transport::Credentials> credentials_;
  std::map<std::string, Instant> joining_;  // Store's thread only: names not yet in the directory.
};

}  // namespace isobar::agent

#pragma once

#include <optional>

#include "portal/runner.h"

namespace httplib {
struct Request;
}

namespace isobar::portal {

/// 192 random bits, in hexadecimal.
std::string make_secret();

/// Decides who is served. Tokens travel in a header and never in a cookie, which a browser would
/// also send to every other port of the machine.
struct Guard {
  std::string token;
  std::string metrics_token;       ///< Opens only /metrics.
  std::vector<std::string> names;  ///< By which a proxy in front of the portal is reached.

  /// Refuses what another site's page has sent, directly or by pointing its own name here.
  std::optional<Answer> check_source(const httplib::Request& request) const;
  std::optional<Answer> check_token(const httplib::Request& request) const;
};

}  // namespace isobar::portal

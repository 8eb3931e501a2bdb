#pragma once

#include <functional>

#include "os/address.h"
#include "portal/guard.h"

namespace isobar::portal {

struct Listening {
  os::Address address;
  std::string certificate_file;  ///< Empty for plain HTTP, which is only for loopback.
  std::string key_file;
};

/// Serves the pages, the API and /metrics for good. Tells `on_ready` the URL. Throws Error.
void serve(const Listening& listening, const Guard& guard,
           const std::function<void(const std::string&)>& on_ready);

}  // namespace isobar::portal

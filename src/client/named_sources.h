#pragma once

#include "client/copying.h"

namespace isobar::client {

/// Calls `copy` with each `grid:` source put down to a host that has it, and again if that fails.
CopyReport with_named_sources(Client& client, const CopyRequest& request,
                              const std::function<CopyReport(const CopyRequest&)>& copy);

}  // namespace isobar::client

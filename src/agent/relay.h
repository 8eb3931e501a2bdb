#pragma once

#include "agent/core.h"

namespace isobar::agent {

/// Passes a local caller's request to the host that it names, and then messages both ways.
Task<> relay(Core& core, Stream& caller, wire::Request request);

}  // namespace isobar::agent

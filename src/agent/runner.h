#pragma once

#include "agent/depot.h"
#include "agent/monitor.h"

namespace isobar::agent {

/// Runs one signed command, joined to the stream by its input, output, signals and exit status.
/// If the stream ends first, the command and its process group are killed.
Task<> serve_run(Core& core, Monitor& monitor, Depot& depot, Stream& stream,
                 const wire::Warrant& warrant);

/// Signs with the credentials that a local caller brings, for this agent to carry.
wire::Reply sign_for_caller(const Core& core, const wire::Signing& signing);

}  // namespace isobar::agent

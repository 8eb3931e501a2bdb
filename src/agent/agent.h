#pragma once

#include "agent/settings.h"
#include "client/home.h"

namespace isobar::agent {

/// Founds, joins or rejoins a grid, and serves it until SIGINT or SIGTERM.
void run_agent(const client::Home& home, Settings settings);

}  // namespace isobar::agent

#pragma once

#include "agent/core.h"
#include "agent/map_keeper.h"

// Probes and surveys, which the agent that was asked runs on the user's behalf.
namespace isobar::agent {

/// If the path turns out unlike the map, its links are measured again and the map is republished.
Task<> serve_probe(Core& core, MapKeeper& maps, Stream& stream, const wire::Probe& request);

Task<> serve_survey(Core& core, MapKeeper& maps, Stream& stream, const wire::Survey& request);

}  // namespace isobar::agent

#pragma once

#include "agent/core.h"
#include "agent/map_keeper.h"
#include "wire/watch.pb.h"

// Probes, diagnoses and surveys, which the agent that was asked runs on the user's behalf.
namespace isobar::agent {

/// If the path turns out unlike the map, its links are measured again and the map is republished.
Task<> serve_probe(Core& core, MapKeeper& maps, Stream& stream, const wire::PathProbe& request);

Task<> serve_doctor(Core& core, const MapKeeper& maps, Stream& stream,
                    const wire::Consultation& request);

Task<> serve_survey(Core& core, MapKeeper& maps, Stream& stream, const wire::Survey& request);

}  // namespace isobar::agent

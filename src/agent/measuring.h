#pragma once

#include "agent/path_tests.h"

namespace isobar::agent {

/// Measures each path of the party as `request` says, and has its sender keep the result. No path
/// is sent more TCP than `allowance`. Blocks.
std::vector<tuning::Measurement> measure_paths(PathTests& tests, const wire::PathProbe& request,
                                               const std::string& purpose,
                                               Bytes allowance = mapper::ProbePlan{}.allowance);

/// Whether it tells what a lone stream gets from the network, as the map does.
bool speaks_for_links(const tuning::Measurement& measurement);

/// Has the doctor examine the party's one path, and its sender keep the finding. Blocks.
tuning::Finding consult(PathTests& tests, const std::string& disk, const network::Map* map,
                        const std::function<void(const std::string&)>& on_step);

}  // namespace isobar::agent

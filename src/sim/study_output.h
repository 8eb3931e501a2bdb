#pragma once

#include "sim/apart.h"

// What study_gossip() found, in other forms.
namespace isobar::sim {

std::string study_text(const Json& study);
/// A row for each point of a sweep, or else for each point of the curve.
std::string study_csv(const Json& study);
/// GIR over the swept number, or else over time.
std::string study_svg(const Json& study);

}  // namespace isobar::sim

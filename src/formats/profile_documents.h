#pragma once

#include "placement/estimate.h"
#include "profile/profile.h"
#include "profile/routine.h"

namespace isobar::formats {

std::string profiles_to_json(std::span<const profile::Profile> profiles,
                             std::span<const Error> failures);
/// `usages` follows `ranking`.
std::string estimates_to_json(std::span<const placement::Estimate> ranking,
                              std::span<const std::optional<profile::Usage>> usages);
std::string routine_to_json(const profile::RoutineCost& cost);

}  // namespace isobar::formats

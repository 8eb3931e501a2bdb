#pragma once

#include "client/profiles.h"
#include "profile/routine.h"

namespace isobar::client {

struct ProfileRequest {
  std::string name;  ///< Empty to take one from the command.
  std::vector<std::string> words;
  std::vector<std::string> sizes;  ///< For each parameter, as profile::parse_range reads them.
  std::uint32_t steps = 10;
  std::uint32_t repeats = 3;
  directory::Selection hosts;
  Seconds limit{};  ///< On each run. Zero for none.
  std::function<void(std::size_t done, std::size_t all)> on_progress;
};

struct ProfileReport {
  std::vector<profile::Profile> profiles;  ///< As they were stored.
  std::vector<Error> failures;
};

/// Runs the command at each size on the best host of each kind, and stores what it used. A kind on
/// which a run fails keeps the sizes before that one.
ProfileReport measure_profile(Client& client, const ProfileRequest& request);

/// What it would take if it started now. Throws Error if a profile, a host or the map is missing.
profile::RoutineCost predict_routine(Client& client, const profile::Routine& routine);

}  // namespace isobar::client

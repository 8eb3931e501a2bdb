#pragma once

#include <map>

#include "base/units.h"
#include "profile/curve.h"
#include "profile/pattern.h"

// What a command needs, by its sizes and by the kind of host.
namespace isobar::profile {

struct Usage {
  Seconds cpu_time{};  ///< Unlike the time that passes, it hardly depends on the host's load.
  Bytes memory;        ///< At its peak.
  double threads = 1;  ///< How many cores it keeps busy, where it may.

  static Usage of_run(Seconds cpu_time, Bytes memory, Seconds elapsed);
  /// On an idle host with that many cores.
  Seconds duration(double cores) const;
};

struct Observation {
  Sizes sizes;
  Usage usage;
  std::uint32_t runs = 1;
};

/// What some runs at the same sizes come to.
Observation typical_of(Sizes sizes, std::span<const Usage> runs);

/// All that is known of one command on one kind of host.
struct Profile {
  static constexpr std::size_t most_observations = 40;
  static constexpr std::size_t longest_command = 700;

  std::string name;
  std::string kind;
  Pattern pattern;
  std::vector<Observation> observations;

  /// Takes in an ordinary run. One odd run moves it little, and a lasting change soon shows.
  void refine(const Sizes& sizes, const Usage& usage);
};

/// As the properties of a resource. Reading gives none if they are not a sound profile.
std::map<std::string, std::string> to_properties(const Profile& profile);
std::optional<Profile> from_properties(std::map<std::string, std::string> properties);

struct Model {
  explicit Model(const Profile& profile);
  Usage at(const Sizes& sizes) const;

  Curve cpu_seconds;
  Curve memory_bytes;
  double threads = 1;
};

}  // namespace isobar::profile

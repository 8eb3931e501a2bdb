#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace isobar::formats {

/// What `up` or `down` did on one host.
struct HostOutcome {
  std::string name;
  std::string result;  ///< started, restarted, unchanged, removed, kept, failed or planned.
  std::vector<std::string> ssh;
  std::uint32_t slots = 0;
  std::string address;
  std::string reached;  ///< directly, by dialling out, through ssh or through a gateway.
  std::string persistence;
  std::string advice;
  std::optional<Error> failure;
  bool is_listed = true;  ///< The machine that runs `up` has an agent either way.
};

std::string outcomes_to_json(std::span<const HostOutcome> outcomes);

}  // namespace isobar::formats

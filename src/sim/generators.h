#pragma once

#include <array>
#include <string_view>

#include "sim/platform.h"

namespace isobar::sim {

inline constexpr auto generator_names =
    std::to_array<std::string_view>({"clique", "exponential", "ring", "tree"});

/// Sites of hosts around routers, which are joined in the shape that `choice.source` names.
Platform generate(const PlatformChoice& choice, Random& random);

}  // namespace isobar::sim

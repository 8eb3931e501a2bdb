#pragma once

#include <span>
#include <string_view>

#include "base/random.h"
#include "directory/host.h"

namespace isobar::placement {

/// The live host on which a new process of `user` should run fastest. Near ties are broken at
/// random, so that a burst of commands spreads out. Throws Error if no host takes the user's work.
const directory::Host& best_host(std::span<const directory::Host> hosts, std::string_view user,
                                 Random& random);

}  // namespace isobar::placement

#pragma once

#include "base/random.h"
#include "directory/directory.h"

namespace isobar::placement {

/// The live host on which a new process of `user` should run fastest. Near ties are broken at
/// random, so that a burst of commands spreads out. Throws Error if no host takes the user's work.
const directory::Host& best_host(const directory::Directory& grid,
                                 const directory::Selection& among, const access::Identity& user,
                                 Random& random);

}  // namespace isobar::placement

#pragma once

#include "lab/description.h"

namespace isobar::lab {

/// Builds the described network inside the sandbox, with `ip`, `tc` and `nft`.
///
/// Site k is 10.k.0.0/24, with its router at .1 and its hosts from .2 on. The k-th link is `linkk`
/// at both of its routers. Counting starts at 1.
void wire_up(const Description& lab);

}  // namespace isobar::lab

#pragma once

#include "cli/grammar.h"
#include "client/placing.h"

namespace isobar::cli {

/// What --explain does: prints each host's estimate, or why it refuses. Returns the exit status.
int explain(client::Placer& placer, Output output);

}  // namespace isobar::cli

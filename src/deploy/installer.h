#pragma once

#include "client/home.h"

namespace isobar::deploy {

/// The far end of `up` and `down`: obeys the orders on standard input until it ends.
void run_installer(const client::Home& home);

}  // namespace isobar::deploy

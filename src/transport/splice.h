#pragma once

#include "transport/loop.h"

namespace isobar::transport {

/// Passes bytes both ways, unread, until either connection ends or the deadline comes.
Task<> splice(Loop& loop, os::Fd one, os::Fd other, Instant deadline);

}  // namespace isobar::transport

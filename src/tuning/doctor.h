#pragma once

#include "tuning/patient.h"

namespace isobar::tuning {

/// Finds what limits a path by trying what would help with each cause, and changes nothing.
///
/// One plain stream is compared with BBR, with more streams, with a stream too slow to queue, and
/// with UDP at two rates. A cause is named only if its own sign shows: a window that is full, loss
/// with no queue, a queue with no load, a share that grows with what is offered.
Finding diagnose(Patient& patient);

}  // namespace isobar::tuning

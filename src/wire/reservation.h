#pragma once

#include "directory/host.h"
#include "wire/model.pb.h"

namespace isobar::wire {

Host::Reservation encode(const directory::Reservation& piece);
/// Throws Error if it makes no sense.
directory::Reservation decode(const Host::Reservation& message);

}  // namespace isobar::wire

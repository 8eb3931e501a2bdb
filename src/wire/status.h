#pragma once

#include "directory/status.h"
#include "wire/sensing.pb.h"

namespace isobar::wire {

Status encode(const directory::Status& status);
directory::Status decode(const Status& message);

/// What a peer sent as a quantity: zero if it is negative or no number.
double amount(float value);

}  // namespace isobar::wire

#pragma once

#include <span>
#include <string>
#include <vector>

#include "os/address.h"

namespace isobar::probes {

/// The routers on the way to each address, in order, as far as they answer within `patience`.
/// It sends UDP with a rising time to live and reads the socket's errors, which needs no root.
std::vector<std::vector<std::string>> find_routers(std::span<const os::Address> destinations,
                                                   Seconds patience);

}  // namespace isobar::probes

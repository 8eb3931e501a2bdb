#pragma once

#include <cstdint>
#include <string>

#include "os/address.h"

// A static program cannot load the system's name services, so these ask `getent`. They block.
namespace isobar::execution {

/// Reads what os::Address does, or a name with an optional port. Throws Error on an unknown name.
os::Address resolve(const std::string& text, std::uint16_t default_port);

/// Whether an account or a group has that number.
bool is_id_taken(std::uint32_t id);

}  // namespace isobar::execution

#pragma once

#include <optional>

#include "base/key_id.h"
#include "os/fd.h"

// An operon opens no port. Its agent hands it each connection that asks for it, through an abstract
// Unix socket, and takes no further part. Who is calling is for the operon's TLS to find out.
namespace isobar::transport {

os::Fd open_operon_door(const KeyId& operon);

/// False if that operon does not run here.
bool hand_to_operon(const KeyId& operon, int connection);

/// From a socket that was accepted at the door. Empty if it brought none.
os::Fd take_handed(int accepted);

}  // namespace isobar::transport

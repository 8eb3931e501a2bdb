#pragma once

#include <optional>

#include <sys/socket.h>

#include "os/fd.h"
#include "os/files.h"

// Unix sockets. A name with no folder is abstract: it has no file, and ends with its listener.
namespace isobar::os {

/// Replaces a socket file that a dead process left. None if an abstract name is in use.
std::optional<Fd> listen_locally(const path& socket);

/// None if nothing listens there.
std::optional<Fd> connect_locally(const path& socket);

/// The process at the other end.
ucred peer_process(int socket);

}  // namespace isobar::os

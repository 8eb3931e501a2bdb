#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transport/connection.h"

namespace isobar::transport {

struct Destination {
  HostId id;
  std::vector<std::string> addresses;
};

/// Keeps segments small enough for any path, and notices a silent peer within half a minute.
void tune_for_control(int socket);

/// Connects to whichever address first proves to be its candidate. Later ones start a little later.
Task<std::shared_ptr<Connection>> dial(Loop& loop, TlsContext tls,
                                       std::vector<Destination> candidates,
                                       Connection::Handler on_stream);

}  // namespace isobar::transport

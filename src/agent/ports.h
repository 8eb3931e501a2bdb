#pragma once

#include <string>
#include <vector>

#include "os/address.h"

namespace isobar::agent {

/// The agent's one port number, bound for TCP and UDP.
struct Ports {
  os::Fd tcp;
  os::Fd udp;
  std::vector<std::string> addresses;  ///< At which others may try it.
  std::string interface;               ///< Of the first of them.
};

/// An empty `listen` means every address, and port 0 any free port.
Ports open_ports(const std::string& listen);

}  // namespace isobar::agent

#pragma once

#include <string>
#include <vector>

#include "agent/core.h"
#include "agent/settings.h"
#include "os/address.h"

namespace isobar::agent {

/// The agent's one port number, bound for TCP and UDP.
struct Ports {
  os::Fd tcp;
  os::Fd udp;
  os::Address bound;
  std::vector<std::string> advertised;
};

/// Where any port will do, it keeps to `last_port` if it can.
Ports open_ports(const Settings& settings, std::uint16_t last_port);

/// Writes the addresses at which others may try the ports now, and the interface of the first.
void describe_ports(const Ports& ports, directory::HostRecord& record);

/// Keeps the host's record true as addresses come and go.
Task<> follow_addresses(Core& core, const Ports& ports);

}  // namespace isobar::agent

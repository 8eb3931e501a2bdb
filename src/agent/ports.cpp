#include "agent/ports.h"

#include <algorithm>
#include <cerrno>
#include <functional>

#include <fmt/format.h>
#include <netinet/in.h>

#include "agent/agent.h"

namespace isobar::agent {
namespace {

constexpr std::size_t most_addresses = 8;

os::Fd bind_to(const os::Address& address, int type) {
  os::Fd socket = os::make_socket(address.family(), type);
  os::try_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (type == SOCK_STREAM) {
    os::try_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  } else {
    os::try_option(socket.get(), SOL_SOCKET, SO_RCVBUF, 1 << 20);
  }
  if (::bind(socket.get(), address.data(), address.size()) == 0 &&
      (type != SOCK_STREAM || ::listen(socket.get(), SOMAXCONN) == 0)) {
    return socket;
  }
  const int error = errno;
  const std::string action =
      fmt::format("listen on {} {}", type == SOCK_STREAM ? "TCP" : "UDP", address.to_string());
  if (error == EADDRINUSE) {
    throw Error{ErrorCode::busy, fmt::format("cannot {}: the port is already in use", action),
                "stop the program that holds it, or choose another with --listen ADDR:PORT"};
  }
  errno = error;
  throw Error{ErrorCode::system, os::last_error(action).cause(),
              "give --listen an address of this host and a port above 1023"};
}

/// Loopback is offered only when asked for, or when there is nothing else.
std::vector<os::Interface> reachable_at(const os::Address& bound) {
  std::vector<os::Interface> found = os::interfaces();
  if (!bound.is_wildcard()) {
    const auto match = std::ranges::find(
        found, bound.ip(), [](const os::Interface& each) { return each.address.ip(); });
    return {{match == found.end() ? "" : match->name, bound}};
  }
  std::erase_if(found,
                [&](const os::Interface& each) { return each.address.family() > bound.family(); });
  if (!std::ranges::all_of(found, &os::Interface::is_loopback))
    std::erase_if(found, std::mem_fn(&os::Interface::is_loopback));
  found.resize(std::min(found.size(), most_addresses));
  return found;
}

}  // namespace

Ports open_ports(const std::string& listen) {
  const auto has_ipv6 = [] {
    return std::ranges::any_of(os::interfaces(), [](const os::Interface& each) {
      return each.address.family() == AF_INET6;
    });
  };
  const os::Address wanted =
      os::Address::parse(listen.empty() && has_ipv6() ? "::" : listen, default_port);
  Ports ports{.tcp = bind_to(wanted, SOCK_STREAM)};
  const os::Address bound = os::Address::of_socket(ports.tcp.get());
  ports.udp = bind_to(bound, SOCK_DGRAM);
  for (const os::Interface& interface : reachable_at(bound)) {
    if (ports.addresses.empty()) ports.interface = interface.name;
    ports.addresses.push_back(interface.address.with_port(bound.port()).to_string());
  }
  return ports;
}

}  // namespace isobar::agent

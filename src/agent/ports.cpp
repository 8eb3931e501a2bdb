#include "agent/ports.h"

#include <algorithm>
#include <cerrno>
#include <functional>

#include <fmt/format.h>
#include <netinet/in.h>

#include "execution/lookup.h"

namespace isobar::agent {
namespace {

constexpr std::size_t most_addresses = 8;
constexpr Seconds time_to_settle = 100ms;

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

Ports bind_both(const os::Address& wanted) {
  Ports ports{.tcp = bind_to(wanted, SOCK_STREAM)};
  ports.bound = os::Address::of_socket(ports.tcp.get());
  ports.udp = bind_to(ports.bound, SOCK_DGRAM);
  return ports;
}

Ports bind_first_free(const os::Address& address, std::span<const std::uint16_t> numbers) try {
  return bind_both(address.with_port(numbers.front()));
} catch (const Error& error) {
  if (error.code() != ErrorCode::busy || numbers.size() == 1) throw;
  return bind_first_free(address, numbers.subspan(1));
}

}  // namespace

Ports open_ports(const Settings& settings, std::uint16_t last_port) {
  const auto has_ipv6 = [] {
    return std::ranges::any_of(os::interfaces(), [](const os::Interface& each) {
      return each.address.family() == AF_INET6;
    });
  };
  const os::Address wanted = os::Address::parse(
      settings.listen.empty() && has_ipv6() ? "::" : settings.listen, default_port);
  std::vector<std::uint16_t> numbers{wanted.port()};
  // A port that is free for TCP may be taken for UDP.
  if (settings.takes_any_port || wanted.port() == 0) numbers.insert(numbers.end(), {0, 0, 0});
  if (numbers.size() > 1 && last_port != 0) numbers.insert(numbers.begin(), last_port);
  Ports ports = bind_first_free(wanted, numbers);
  if (settings.advertised.size() > most_addresses) {
    throw Error{ErrorCode::bad_input,
                fmt::format("more than {} addresses are advertised", most_addresses), "give fewer"};
  }
  for (const std::string& text : settings.advertised)
    ports.advertised.push_back(execution::resolve(text, ports.bound.port()).to_string());
  return ports;
}

void describe_ports(const Ports& ports, directory::HostRecord& record) {
  const std::vector<os::Interface> interfaces = reachable_at(ports.bound);
  record.addresses.clear();
  // Its own come first, so that neighbours do not go round by the public one.
  for (const os::Interface& interface : interfaces)
    record.addresses.push_back(interface.address.with_port(ports.bound.port()).to_string());
  for (const std::string& address : ports.advertised) {
    if (std::ranges::count(record.addresses, address) == 0) record.addresses.push_back(address);
  }
  record.interface = interfaces.empty() ? "" : interfaces.front().name;
  record.interface_speed = os::rated_speed(record.interface);
}

Task<> follow_addresses(Core& core, const Ports& ports) {
  os::Fd socket = os::watch_addresses();
  if (!socket) co_return;
  transport::Descriptor changes{core.loop, std::move(socket)};
  while (true) {
    co_await changes.readable();
    co_await transport::sleep_until(os::now() + time_to_settle);
    while (::recv(changes.get(), nullptr, 0, MSG_TRUNC) > 0 || errno == ENOBUFS) {
    }
    directory::HostRecord fresh = core.self();
    describe_ports(ports, fresh);
    if (fresh.addresses == core.self().addresses) continue;
    os::log(fmt::format("now listening at {}", fmt::join(fresh.addresses, ", ")));
    // Connections from an address that has gone would stay silent for half a minute.
    const bool has_lost_one = std::ranges::any_of(
        core.self().addresses,
        [&](const std::string& old) { return std::ranges::count(fresh.addresses, old) == 0; });
    core.peers.close_if([=](const access::Identity&) { return has_lost_one; });
    core.revise([&](directory::HostRecord& record) { record = fresh; });
  }
}

}  // namespace isobar::agent

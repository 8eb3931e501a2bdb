#include "os/address.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/text.h"

namespace isobar::os {

Address::Address(const sockaddr* address, socklen_t size)
    : size_{std::min<socklen_t>(size, sizeof storage_)} {
  std::memcpy(&storage_, address, size_);
}

Address Address::parse(std::string_view text, std::uint16_t default_port) {
  std::string_view host = text;
  std::optional port{default_port};
  const auto colon = text.rfind(':');
  if (colon != std::string_view::npos &&
      (text.find(':') == colon || text.substr(0, colon).ends_with(']'))) {
    host = text.substr(0, colon);
    port = parse_number<std::uint16_t>(text.substr(colon + 1));
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";
  const std::string ip{host.empty() ? "0.0.0.0" : host};

  sockaddr_in v4{.sin_family = AF_INET};
  sockaddr_in6 v6{.sin6_family = AF_INET6};
  if (port && ::inet_pton(AF_INET, ip.c_str(), &v4.sin_addr) == 1) {
    return Address{reinterpret_cast<sockaddr*>(&v4), sizeof v4}.with_port(*port);
  }
  if (port && ::inet_pton(AF_INET6, ip.c_str(), &v6.sin6_addr) == 1) {
    return Address{reinterpret_cast<sockaddr*>(&v6), sizeof v6}.with_port(*port);
  }
  throw Error{ErrorCode::bad_input, fmt::format("{} is not an address", quoted(text)),
              "write a numeric address with an optional port, such as 10.0.0.5:7447 or [::1]:7447"};
}

namespace {

Address end_of(int socket, decltype(::getsockname)* ask, std::string_view action) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  check(ask(socket, reinterpret_cast<sockaddr*>(&storage), &size), action);
  return {reinterpret_cast<sockaddr*>(&storage), size};
}

}  // namespace

Address Address::of_socket(int socket) {
  return end_of(socket, ::getsockname, "get a socket's address");
}

Address Address::of_peer(int socket) {
  return end_of(socket, ::getpeername, "get a peer's address");
}

std::string Address::ip() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const void* v4 = &reinterpret_cast<const sockaddr_in*>(&storage_)->sin_addr;
  const void* v6 = &reinterpret_cast<const sockaddr_in6*>(&storage_)->sin6_addr;
  ::inet_ntop(family(), family() == AF_INET ? v4 : v6, text.data(), text.size());
  return text.data();
}

// The port lies at the same offset in both families.
std::uint16_t Address::port() const {
  return ntohs(reinterpret_cast<const sockaddr_in*>(&storage_)->sin_port);
}

Address Address::with_port(std::uint16_t port) const {
  Address address = *this;
  const std::uint16_t field = htons(port);
  std::memcpy(reinterpret_cast<char*>(&address.storage_) + offsetof(sockaddr_in, sin_port), &field,
              sizeof field);
  return address;
}

bool Address::is_wildcard() const { return ip() == "0.0.0.0" || ip() == "::"; }

std::string Address::to_string() const {
  return family() == AF_INET ? fmt::format("{}:{}", ip(), port())
                             : fmt::format("[{}]:{}", ip(), port());
}

Fd make_socket(int family, int type) {
  return Fd{check(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "open a socket")};
}

bool start_connect(int socket, const Address& address) {
  return ::connect(socket, address.data(), address.size()) == 0 || errno == EINPROGRESS;
}

int pending_error(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) < 0 ? errno : error;
}

std::vector<Interface> interfaces() {
  ifaddrs* first = nullptr;
  check(::getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner{first, ::freeifaddrs};
  std::vector<Interface> found;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != family) continue;
      const Address address{
          entry->ifa_addr,
          static_cast<socklen_t>(family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6))};
      if ((entry->ifa_flags & IFF_UP) == 0 || address.ip().starts_with("fe80:")) continue;
      found.push_back({entry->ifa_name, address, (entry->ifa_flags & IFF_LOOPBACK) != 0});
    }
  }
  return found;
}

Fd watch_addresses() {
  Fd socket{::socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)};
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  const bool is_bound =
      ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) == 0;
  return is_bound ? std::move(socket) : Fd{};
}

Bandwidth rated_speed(const std::string& interface) {
  ethtool_cmd settings{.cmd = ETHTOOL_GSET};
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&settings);
  if (::ioctl(make_socket(AF_INET, SOCK_DGRAM).get(), SIOCETHTOOL, &request) < 0) return {};
  return megabits(std::max(0, static_cast<int>(ethtool_cmd_speed(&settings))));
}

}  // namespace isobar::os

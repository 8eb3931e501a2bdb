#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sys/socket.h>

#include "base/units.h"
#include "os/fd.h"

namespace isobar::os {

/// An IPv4 or IPv6 address with a port.
class Address {
 public:
  Address() = default;
  Address(const sockaddr* address, socklen_t size);
  /// Reads `10.0.0.1`, `10.0.0.1:7447`, `[::1]:7447`, `::1`, `localhost` or `:7447`.
  static Address parse(std::string_view text, std::uint16_t default_port = 0);
  static Address of_socket(int socket);
  static Address of_peer(int socket);

  const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t size() const { return size_; }
  int family() const { return storage_.ss_family; }
  std::string ip() const;
  std::uint16_t port() const;
  Address with_port(std::uint16_t port) const;
  bool is_wildcard() const;
  std::string to_string() const;

 private:
  sockaddr_storage storage_{};
  socklen_t size_ = 0;
};

/// A non-blocking socket that programs we start do not inherit.
Fd make_socket(int family, int type);

/// For options that only tune: a kernel that lacks one still works.
template <class Value>
bool try_option(int socket, int level, int name, const Value& value) {
  return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

/// Starts to connect. False, with errno set, if that has already failed.
bool start_connect(int socket, const Address& address);

/// The errno with which the socket has failed, or zero.
int pending_error(int socket);

struct Interface {
  std::string name;
  Address address;
  bool is_loopback = false;
};

/// One entry per usable address of each interface that is up; IPv4 first.
std::vector<Interface> interfaces();

/// Becomes readable whenever an address comes or goes. Empty where that is not allowed.
Fd watch_addresses();

/// Zero if the interface does not say.
Bandwidth rated_speed(const std::string& interface);

}  // namespace isobar::os

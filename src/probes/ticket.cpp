#include "probes/ticket.h"

#include "os/machine.h"
#include "transport/crypto.h"

namespace isobar::probes {
namespace {
constexpr std::size_t opening_size = Ticket::hello_size / 2;
}

Ticket::Ticket(std::string_view secret, const HostId& host)
    : key_{transport::hmac(secret, host.bytes())},
      tag_{transport::hmac(key_, "ping").substr(0, tag_size)} {}

std::string Ticket::hello(Purpose purpose) const {
  const std::string opening = static_cast<char>(purpose) + os::random_bytes(opening_size - 1);
  return (opening + transport::hmac(key_, opening)).substr(0, hello_size);
}

bool Ticket::is_genuine(std::string_view hello) const {
  return hello.size() == hello_size &&
         transport::same_secret(
             hello.substr(opening_size),
             transport::hmac(key_, hello.substr(0, opening_size)).substr(0, opening_size));
}

}  // namespace isobar::probes

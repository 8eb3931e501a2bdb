#include "deploy/offer.h"

#include <array>

#include "os/machine.h"
#include "os/poll.h"
#include "transport/crypto.h"

namespace isobar::deploy {
namespace {

void serve_offer(int caller, const std::string& line, std::string_view bytes) {
  os::try_option(caller, SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = 1});
  os::try_option(caller, SOL_SOCKET, SO_SNDTIMEO, timeval{.tv_sec = 10});
  std::string said(line.size(), '\0');
  ::recv(caller, said.data(), said.size(), MSG_WAITALL);
  if (!transport::same_secret(said, line)) return;
  for (ssize_t count = 0; !bytes.empty() && count >= 0;
       bytes.remove_prefix(std::max<ssize_t>(count, 0)))
    count = ::send(caller, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace

Offer::Offer(const os::Address& address, std::string secret, std::string bytes)
    : listener_{os::make_socket(address.family(), SOCK_STREAM)} {
  const os::Address any_port = address.with_port(0);
  os::check(::bind(listener_.get(), any_port.data(), any_port.size()), "offer the program");
  os::check(::listen(listener_.get(), 8), "offer the program");
  server_ = std::jthread{[this, line = std::move(secret) + "\n",
                          content = std::move(bytes)](const std::stop_token& stop) {
    const std::stop_callback on_stop{stop, [&] { ::shutdown(listener_.get(), SHUT_RDWR); }};
    while (!stop.stop_requested()) {
      std::array<pollfd, 1> ready{{{listener_.get(), POLLIN, 0}}};
      os::poll_until(ready, os::now() + 1s);
      if (const os::Fd caller{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
        serve_offer(caller.get(), line, content);
    }
  }};
}

}  // namespace isobar::deploy

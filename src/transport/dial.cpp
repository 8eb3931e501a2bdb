#include "transport/dial.h"

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "os/address.h"
#include "os/tcp.h"
#include "transport/race.h"

namespace isobar::transport {
namespace {

constexpr Seconds next_address_after = 150ms;

Task<os::Fd> knock_at(Loop& loop, HostId id, std::string address_text, Use use,
                      Seconds patience) try {
  const Instant deadline = os::now() + patience;
  const os::Address address = os::Address::parse(address_text);
  os::Fd fd = os::make_socket(address.family(), SOCK_STREAM);
  if (use == Use::control) tune_for_control(fd.get());
  int error = os::start_connect(fd.get(), address) ? 0 : errno;
  Descriptor socket{loop, std::move(fd)};
  if (error == 0) {
    co_await socket.writable(deadline);
    error = os::pending_error(socket.get());
  }
  if (error != 0) {
    throw Error{ErrorCode::unreachable, std::system_category().message(error),
                "check that the agent runs and that no firewall blocks its port"};
  }
  send_opening(socket.get(), Opening::knock, id.bytes());
  const std::string answer = co_await read_exactly(socket, 1, deadline);
  if (answer.front() == static_cast<char>(Opening::knock)) co_return socket.release();
  throw Error{ErrorCode::unreachable, "something else answers there",
              "check that the agent runs at the address that it last gave"};
} catch (const Error& error) {
  throw error.within(address_text);
}

}  // namespace

void tune_for_control(int socket) {
  os::send_without_delay(socket);
  os::try_least_timeout(socket, 50ms);
  os::try_option(socket, IPPROTO_TCP, TCP_MAXSEG, 1200);
  notice_silence(socket);
}

void notice_silence(int socket) {
  os::try_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  os::try_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
  os::try_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  os::try_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
}

void send_opening(int socket, Opening opening, std::string_view rest) {
  const std::string bytes = static_cast<char>(opening) + std::string{rest};
  ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

Task<std::string> read_exactly(Descriptor& socket, std::size_t size, Instant deadline) {
  std::string bytes(size, '\0');
  for (std::size_t have = 0; have < size;) {
    const ssize_t count = ::recv(socket.get(), &bytes[have], size - have, 0);
    if (count > 0) {
      have += count;
    } else if (count < 0 && errno == EAGAIN) {
      co_await socket.readable(deadline);
    } else {
      throw Error{ErrorCode::unreachable, "what listens there hung up",
                  "check that the agent runs at the address that it last gave"};
    }
  }
  co_return bytes;
}

Task<os::Fd> knock(Loop& loop, Destination host, Use use, Seconds patience) {
  Race<os::Fd> race;
  for (std::string& address : host.addresses)
    race.add(next_address_after, knock_at(loop, host.id, std::move(address), use, patience));
  return Race<os::Fd>::run(loop, std::move(race));
}

Task<std::shared_ptr<Connection>> secure(Loop& loop, os::Fd socket, TlsContext tls, HostId host,
                                         Connection::Handler on_stream) {
  tune_for_control(socket.get());
  Channel channel{{loop, std::move(socket)}};
  access::Identity peer = co_await channel.secure(tls, Side::dialer, os::now() + dial_patience);
  if (peer.role != access::Role::host || peer.key != host) {
    throw Error{ErrorCode::refused, fmt::format("{} answers in its place", peer.name),
                "tell the grid's admin: a member is posing as another"};
  }
  co_return Connection::start(loop, std::move(channel), std::move(peer), Side::dialer,
                              std::move(on_stream));
}

}  // namespace isobar::transport

#include "transport/dial.h"

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "os/address.h"
#include "os/tcp.h"

namespace isobar::transport {
namespace {

constexpr Seconds patience = 5s;
constexpr Seconds head_start = 150ms;

struct Race {
  Loop& loop;
  TlsContext tls;
  Connection::Handler on_stream;
  std::shared_ptr<Connection> winner;
  std::optional<Error> failure;
  std::size_t running = 0;
  Event changed;
};

Task<> connect(std::shared_ptr<Race> race, HostId id, std::string address_text) {
  const Instant deadline = os::now() + patience;
  const os::Address address = os::Address::parse(address_text);
  os::Fd fd = os::make_socket(address.family(), SOCK_STREAM);
  tune_for_control(fd.get());
  int error = os::start_connect(fd.get(), address) ? 0 : errno;
  Descriptor socket{race->loop, std::move(fd)};
  if (error == 0) {
    co_await socket.writable(deadline);
    error = os::pending_error(socket.get());
  }
  if (error != 0) {
    throw Error{ErrorCode::unreachable, std::system_category().message(error),
                "check that the agent runs and that no firewall blocks its port"};
  }
  Channel channel{std::move(socket)};
  access::Identity peer = co_await channel.secure(race->tls, Side::dialer, deadline);
  if (peer.role != access::Role::host || peer.key != id) {
    throw Error{ErrorCode::unreachable, fmt::format("{} answers there instead", peer.name),
                "check that the agent runs at the address that it last gave"};
  }
  if (!race->winner) {
    race->winner = Connection::start(race->loop, std::move(channel), std::move(peer), Side::dialer,
                                     race->on_stream);
  }
}

Task<> attempt(std::shared_ptr<Race> race, HostId id, std::string address) {
  try {
    co_await connect(race, id, address);
  } catch (const Error& error) {
    // An agent that answered and refused says more than an address where nothing did.
    if (!race->failure || error.code() == ErrorCode::refused) race->failure = error.within(address);
  }
  --race->running;
  race->changed.notify();
}

}  // namespace

void tune_for_control(int socket) {
  os::send_without_delay(socket);
  os::try_least_timeout(socket, 50ms);
  os::try_option(socket, IPPROTO_TCP, TCP_MAXSEG, 1200);
  os::try_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  os::try_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
  os::try_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  os::try_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
}

Task<std::shared_ptr<Connection>> dial(Loop& loop, TlsContext tls,
                                       std::vector<Destination> candidates,
                                       Connection::Handler on_stream) {
  const auto race = std::make_shared<Race>(loop, std::move(tls), std::move(on_stream));
  for (const Destination& candidate : candidates) {
    for (const std::string& address : candidate.addresses) {
      if (race->running > 0 && !race->winner) co_await race->changed.wait(os::now() + head_start);
      if (race->winner) co_return race->winner;
      ++race->running;
      loop.spawn(attempt(race, candidate.id, address));
    }
  }
  while (race->running > 0 && !race->winner) co_await race->changed.wait();
  if (race->winner) co_return race->winner;
  throw race->failure.value_or(
      Error{ErrorCode::unreachable, "it has no address", "restart its agent with --listen"});
}

}  // namespace isobar::transport

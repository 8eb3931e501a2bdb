#include "probes/responder.h"

#include <algorithm>
#include <cerrno>

#include <endian.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "os/poll.h"
#include "os/tcp.h"
#include "transport/dial.h"

namespace isobar::probes {
namespace {

using transport::Task;

constexpr std::size_t most_hellos = 1 << 20;
constexpr std::uint32_t most_tallies = 1024;
constexpr Seconds longest_silence = 10min;
constexpr Seconds receipt_gap = 1ms;

int socket_option(int socket, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  ::getsockopt(socket, SOL_SOCKET, name, &value, &size);
  return value;
}

void size_receive_buffer(int socket, Bytes wanted) {
  if (const auto size = static_cast<int>(wanted.count); size > 0) {
    os::try_option(socket, SOL_SOCKET, SO_RCVBUF, size);
    // The handshake has fixed the clamp by the buffer that there was then.
    os::try_option(socket, IPPROTO_TCP, TCP_WINDOW_CLAMP, size);
    return;
  }
  // It has the size that tcp_rmem gave when the agent started, where a new program may get less.
  const int fresh = socket_option(os::make_socket(AF_INET, SOCK_STREAM).get(), SO_RCVBUF);
  if (fresh >= socket_option(socket, SO_RCVBUF) || socket_option(socket, SO_BUF_LOCK) < 0) return;
  os::try_option(socket, SOL_SOCKET, SO_RCVBUF, fresh / 2);
  os::try_option(socket, IPPROTO_TCP, TCP_WINDOW_CLAMP, fresh / 2);
  os::try_option(socket, SOL_SOCKET, SO_BUF_LOCK, 0);  // So that it can still grow.
}

void swallow(int socket, Purpose purpose, const std::weak_ptr<Responder::Admission>& admission,
             const std::stop_token& stop) {
  constexpr std::size_t most = 16 << 20;
  pollfd ready{socket, POLLIN, 0};
  os::send_without_delay(socket);
  std::uint64_t total = 0;
  while (!stop.stop_requested() && !admission.expired()) {
    // MSG_TRUNC drops the bytes without copying them. SO_RCVLOWAT would save wake-ups, but keeps
    // the receive window from growing.
    const ssize_t count = ::recv(socket, nullptr, most, MSG_TRUNC);
    if (count == 0 || (count < 0 && errno != EAGAIN)) return;
    if (count < 0) {
      os::poll_until({&ready, 1}, os::now() + 200ms);
    } else if (purpose == Purpose::counted_flow) {
      const std::uint64_t receipt = htobe64(total += count);
      if (::send(socket, &receipt, sizeof receipt, MSG_NOSIGNAL) != sizeof receipt) return;
      os::poll_until({}, os::now() + receipt_gap);
    }
  }
}

}  // namespace

Responder::Responder(transport::Loop& loop, os::Fd udp_socket) : loop_{loop} {
  os::try_option(udp_socket.get(), SOL_SOCKET, SO_RCVBUF, 4 << 20);
  loop.spawn(echo({loop, std::move(udp_socket)}, false));
}

std::shared_ptr<Responder::Admission> Responder::admit(Ticket ticket, bool takes_load) {
  std::erase_if(admissions_, [](const auto& each) { return each.expired(); });
  auto admission = std::make_shared<Admission>(Admission{std::move(ticket), takes_load});
  admissions_.push_back(admission);
  return admission;
}

bool Responder::is_in_session() const {
  return std::ranges::any_of(admissions_, [](const auto& each) {
    const std::shared_ptr<Admission> admission = each.lock();
    return admission && admission->takes_load;
  });
}

void Responder::answer(int socket, const Arrival& arrival, bool is_stream) {
  for (const std::weak_ptr<Admission>& each : admissions_) {
    const std::shared_ptr<Admission> admission = each.lock();
    const auto ping = admission ? read_ping(arrival.bytes, admission->ticket.tag()) : std::nullopt;
    if (!ping) continue;
    if (const std::optional<std::uint32_t> sender = ping->datagram_from) {
      if (admission->takes_load && *sender < most_tallies)
        admission->tallies[*sender].add(ping->serial, arrival.time);
      return;
    }
    const std::string echo =
        encode({ping->serial, ++admission->pings_seen, arrival.time, stamp_now()});
    ::sendto(socket, echo.data(), echo.size(), MSG_NOSIGNAL,
             is_stream ? nullptr : arrival.sender.data(), is_stream ? 0 : arrival.sender.size());
    return;
  }
}

Task<> Responder::echo(transport::Descriptor socket, bool is_stream) {
  constexpr int most_per_turn = 64;
  tune_for_echoes(socket.get());
  EchoReader reader{is_stream};
  while (!reader.has_ended()) {
    co_await socket.readable(is_stream ? os::now() + longest_silence : transport::never);
    for (int turn = 0; turn < most_per_turn; ++turn) {
      const std::optional<Arrival> ping = reader.read(socket.get());
      if (!ping) break;
      answer(socket.get(), *ping, is_stream);
    }
  }
}

Task<> Responder::serve(transport::Descriptor socket, Instant hello_deadline) {
  const std::string hello = co_await read_exactly(socket, Ticket::hello_size, hello_deadline);
  std::shared_ptr<Admission> admitted;
  for (const std::weak_ptr<Admission>& each : admissions_) {
    if (const auto admission = each.lock(); admission && admission->ticket.is_genuine(hello))
      admitted = admission;
  }
  if (!admitted || admitted->used_hellos.size() >= most_hellos ||
      !admitted->used_hellos.insert(hello).second)
    co_return;
  const auto purpose = static_cast<Purpose>(hello.front());
  if (purpose == Purpose::echo) co_return loop_.spawn(echo(std::move(socket), true));
  if (!admitted->takes_load) co_return;
  size_receive_buffer(socket.get(), admitted->receive_buffer);
  loop_.start_worker([fd = std::make_shared<os::Fd>(socket.release()), purpose,
                      admission = std::weak_ptr{admitted}](const std::stop_token& stop) {
    swallow(fd->get(), purpose, admission, stop);
  });
}

}  // namespace isobar::probes

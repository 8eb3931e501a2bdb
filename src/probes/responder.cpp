#include "probes/responder.h"

#include <cerrno>

#include <endian.h>

#include "os/poll.h"
#include "os/tcp.h"
#include "transport/dial.h"

namespace isobar::probes {
namespace {

using transport::Task;

constexpr std::size_t most_hellos = 1 << 20;
constexpr Seconds longest_silence = 10min;
constexpr Seconds receipt_gap = 1ms;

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
  loop.spawn(echo({loop, std::move(udp_socket)}, false));
}

std::shared_ptr<Responder::Admission> Responder::admit(Ticket ticket) {
  auto admission = std::make_shared<Admission>(std::move(ticket));
  admission_ = admission;
  return admission;
}

void Responder::answer(int socket, const Arrival& ping, bool is_stream) {
  const std::shared_ptr<Admission> admission = admission_.lock();
  const auto serial =
      admission ? serial_of_ping(ping.bytes, admission->ticket.tag()) : std::nullopt;
  if (!serial) return;
  const std::string echo = encode({*serial, ++admission->pings_seen, ping.time, stamp_now()});
  ::sendto(socket, echo.data(), echo.size(), MSG_NOSIGNAL, is_stream ? nullptr : ping.sender.data(),
           is_stream ? 0 : ping.sender.size());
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
  {
    const std::shared_ptr<Admission> admission = admission_.lock();
    if (!admission || !admission->ticket.is_genuine(hello) ||
        admission->used_hellos.size() >= most_hellos ||
        !admission->used_hellos.insert(hello).second) {
      co_return;
    }
  }
  const auto purpose = static_cast<Purpose>(hello.front());
  if (purpose == Purpose::echo) {
    loop_.spawn(echo(std::move(socket), true));
    co_return;
  }
  loop_.start_worker([fd = std::make_shared<os::Fd>(socket.release()), purpose,
                      admission = admission_](const std::stop_token& stop) {
    swallow(fd->get(), purpose, admission, stop);
  });
}

}  // namespace isobar::probes

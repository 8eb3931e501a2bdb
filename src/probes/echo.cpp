#include "probes/echo.h"

#include <cerrno>
#include <cstring>
#include <utility>

#include <endian.h>

#include "os/tcp.h"
#include "probes/ticket.h"
#include "transport/crypto.h"

namespace isobar::probes {
namespace {

void append(std::string& bytes, std::uint64_t number) {
  number = htobe64(number);
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::uint64_t word(std::string_view bytes, std::size_t index) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data() + index * sizeof number, sizeof number);
  return be64toh(number);
}

/// Keeps differences of stamps from overflowing, whatever a peer sends.
Stamp to_stamp(std::uint64_t number) { return Stamp{number & ((std::uint64_t{1} << 62) - 1)}; }

}  // namespace

Stamp stamp_now() { return std::chrono::system_clock::now().time_since_epoch(); }

std::string make_ping(std::string_view tag, std::uint32_t serial,
                      std::optional<std::uint32_t> datagram_from) {
  std::string ping{tag};
  append(ping, std::uint64_t{datagram_from ? *datagram_from + 1 : 0} << 32 | serial);
  return ping;
}

std::optional<Ping> read_ping(std::string_view bytes, std::string_view tag) {
  if (!transport::same_secret(bytes.substr(0, Ticket::tag_size), tag)) return std::nullopt;
  Ping ping{static_cast<std::uint32_t>(word(bytes, 2))};
  if (const auto sender = static_cast<std::uint32_t>(word(bytes, 2) >> 32); sender > 0)
    ping.datagram_from = sender - 1;
  return ping;
}

std::string encode(const Echo& echo) {
  std::string bytes;
  append(bytes, std::uint64_t{echo.serial} << 32 | echo.pings_seen);
  append(bytes, echo.received.count());
  append(bytes, echo.answered.count());
  return bytes;
}

Echo decode_echo(std::string_view bytes) {
  return {.serial = static_cast<std::uint32_t>(word(bytes, 0) >> 32),
          .pings_seen = static_cast<std::uint32_t>(word(bytes, 0)),
          .received = to_stamp(word(bytes, 1)),
          .answered = to_stamp(word(bytes, 2))};
}

void tune_for_echoes(int socket) {
  os::try_option(socket, SOL_SOCKET, SO_TIMESTAMPNS, 1);
  os::send_without_delay(socket);
  os::try_congestion_control(socket, "reno");  // It does not pace, which would look like a queue.
}

std::optional<Arrival> EchoReader::read(int socket) {
  std::array<char, echo_size> buffer{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control{};
  sockaddr_storage sender{};
  iovec space{buffer.data(), echo_size - partial_.size()};
  msghdr message{.msg_name = &sender,
                 .msg_namelen = sizeof sender,
                 .msg_iov = &space,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t count = ::recvmsg(socket, &message, MSG_DONTWAIT);
  has_ended_ = is_stream_ && (count == 0 || (count < 0 && errno != EAGAIN));
  if (count <= 0 || (!is_stream_ && count != echo_size)) return std::nullopt;
  partial_.append(buffer.data(), count);
  if (partial_.size() < echo_size) return std::nullopt;

  Arrival arrival{std::exchange(partial_, {}),
                  stamp_now(),
                  {reinterpret_cast<sockaddr*>(&sender), message.msg_namelen}};
  if (const cmsghdr* stamp = CMSG_FIRSTHDR(&message);
      stamp != nullptr && stamp->cmsg_type == SCM_TIMESTAMPNS) {
    timespec time{};
    std::memcpy(&time, CMSG_DATA(stamp), sizeof time);
    arrival.time = std::chrono::seconds{time.tv_sec} + Stamp{time.tv_nsec};
  }
  return arrival;
}

}  // namespace isobar::probes

#include "lab/delay_line.h"

#include <array>
#include <deque>
#include <thread>

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>

#include "os/address.h"
#include "os/poll.h"

namespace isobar::lab {
namespace {

constexpr std::size_t most_frames = 1 << 17;

os::Fd tap(const std::string& interface) {
  os::Fd socket = os::make_socket(AF_PACKET, SOCK_RAW);
  // The header carries offload state along, so large frames and their checksums stay valid.
  os::try_option(socket.get(), SOL_PACKET, PACKET_VNET_HDR, 1);
  for (const int option : {SO_RCVBUF, SO_SNDBUF, SO_RCVBUFFORCE, SO_SNDBUFFORCE}) {
    os::try_option(socket.get(), SOL_SOCKET, option, 8 << 20);
  }
  const sockaddr_ll address{.sll_family = AF_PACKET,
                            .sll_protocol = htons(ETH_P_ALL),
                            .sll_ifindex = static_cast<int>(::if_nametoindex(interface.c_str()))};
  os::check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "tap " + interface);
  return socket;
}

[[noreturn]] void carry(const std::array<os::Fd, 2>& ends, Seconds delay, double loss) {
  struct Frame {
    Instant due;
    int exit;
    std::string bytes;
  };
  std::deque<Frame> frames;
  std::string buffer(1 << 17, '\0');
  Random random{os::random_seed()};
  std::array<pollfd, 2> ready{{{ends[0].get(), POLLIN, 0}, {ends[1].get(), POLLIN, 0}}};
  while (true) {
    os::poll_until(ready, frames.empty() ? os::now() + Seconds{1h} : frames.front().due);
    for (std::size_t end = 0; end < 2; ++end) {
      if (ready[end].revents == 0) continue;
      for (ssize_t size = 0; (size = ::recv(ready[end].fd, buffer.data(), buffer.size(), 0)) > 0;) {
        if (random.between(0, 1) < loss || frames.size() >= most_frames) continue;
        frames.push_back({os::now() + delay, ready[1 - end].fd, buffer.substr(0, size)});
      }
    }
    for (; !frames.empty() && frames.front().due <= os::now(); frames.pop_front()) {
      ::send(frames.front().exit, frames.front().bytes.data(), frames.front().bytes.size(), 0);
    }
  }
}

}  // namespace

void start_delay_line(const std::string& one_end, const std::string& other_end, Seconds delay,
                      double loss) {
  std::thread{carry, std::array{tap(one_end), tap(other_end)}, delay, loss}.detach();
}

}  // namespace isobar::lab

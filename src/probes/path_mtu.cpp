#include "probes/path_mtu.h"

#include <algorithm>
#include <vector>

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "os/poll.h"
#include "os/tcp.h"
#include "tuning/models.h"

namespace isobar::probes {
namespace {

constexpr std::uint64_t smallest_packet = 256;
constexpr std::uint64_t rungs = 16;
constexpr Bytes jumbo_segment{16'000};  // Beyond it the first window bounds a segment, not the MTU.
constexpr Seconds one_resend = 300ms;

class MtuSearch {
 public:
  MtuSearch(const os::Address& to, const Ticket& ticket, Seconds round_trip)
      : to_{to},
        ticket_{ticket},
        round_trip_{round_trip},
        headers_{tuning::header_size(to.family() == AF_INET ? tuning::IpVersion::v4
                                                            : tuning::IpVersion::v6)} {}

  PathMtu run(const std::stop_token& stop) {
    attempt({}, stop);
    std::uint64_t too_large = result_.believed.count;
    while (result_.largest.count + 1 < too_large && result_.largest < result_.believed &&
           !stop.stop_requested()) {
      const std::uint64_t low = std::max(result_.largest.count, smallest_packet);
      if (too_large <= low) break;
      const std::uint64_t step = (too_large - low + rungs - 1) / rungs;
      std::vector<std::uint64_t> sizes;
      for (std::uint64_t size = low + step; size < too_large; size += step) sizes.push_back(size);
      attempt(sizes, stop);
      too_large = std::min(too_large, std::max(result_.largest.count, low) + step);
      if (result_.largest.count == 0) break;
    }
    if (result_.largest.count == 0) result_.believed = {};
    return result_;
  }

 private:
  struct Attempt {
    os::Fd socket;
    bool is_full = false;
    Instant deadline;
    Bytes written;
  };

  Bytes packet_of(const os::TcpState& state) const {
    if (state.segment > jumbo_segment) return state.route_mtu;
    return {state.segment.count + state.options.count + headers_.count};
  }

  /// Full packets are tried in every round, so that bad luck does not pass for a black hole.
  void attempt(std::vector<std::uint64_t> sizes, const std::stop_token& stop) {
    sizes.insert(sizes.end(), 3, 0);
    std::vector<Attempt> attempts;
    const Instant start = os::now();
    for (const std::uint64_t size : sizes) {
      os::Fd socket = os::make_socket(to_.family(), SOCK_STREAM);
      os::try_option(socket.get(), SOL_SOCKET, SO_LINGER, linger{1, 0});
      os::send_without_delay(socket.get());
      if (size > 0)
        os::try_option(socket.get(), IPPROTO_TCP, TCP_MAXSEG,
                       static_cast<int>(size - headers_.count));
      if (os::start_connect(socket.get(), to_))
        attempts.push_back({std::move(socket), size == 0, start + 3 * round_trip_ + 1200ms});
    }
    while (!attempts.empty() && !has_full_arrived_ && !stop.stop_requested()) {
      std::vector<pollfd> connecting;
      for (const Attempt& each : attempts)
        connecting.push_back({each.written.count == 0 ? each.socket.get() : -1, POLLOUT, 0});
      os::poll_until(connecting, os::now() + 1ms);
      for (std::size_t i = 0; i < attempts.size(); ++i) {
        if (connecting[i].revents != 0) send_one(attempts[i], os::now() - start);
      }
      std::erase_if(attempts, [&](const Attempt& each) { return is_over(each); });
    }
  }

  void send_one(Attempt& attempt, Seconds connect_time) {
    attempt.deadline = os::now();
    if (os::pending_error(attempt.socket.get()) != 0) return;
    if (!result_.connect_time) result_.connect_time = connect_time;
    const os::TcpState state = os::tcp_state(attempt.socket.get());
    if (attempt.is_full) result_.believed = packet_of(state);
    std::string segment = ticket_.hello(Purpose::echo);
    segment.resize(std::max<std::size_t>(segment.size(), state.segment.count));
    ::send(attempt.socket.get(), segment.data(), segment.size(), MSG_NOSIGNAL);
    attempt.written = {segment.size()};
    result_.sent += attempt.written;
    attempt.deadline += 3 * std::max(round_trip_, state.round_trip) + one_resend;
  }

  bool is_over(const Attempt& attempt) {
    const bool is_late = os::now() >= attempt.deadline;
    const os::TcpState state = os::tcp_state(attempt.socket.get());
    if (attempt.written.count == 0 || state.delivered < attempt.written) return is_late;
    // A router's ICMP message has by now made the segments smaller.
    result_.largest = std::max(result_.largest, packet_of(state));
    if (attempt.is_full) {
      result_.believed = result_.largest;
      has_full_arrived_ = true;
    }
    return true;
  }

  const os::Address& to_;
  const Ticket& ticket_;
  Seconds round_trip_;
  Bytes headers_;
  bool has_full_arrived_ = false;
  PathMtu result_;
};

}  // namespace

PathMtu find_path_mtu(const os::Address& to, const Ticket& ticket, Seconds round_trip,
                      const std::stop_token& stop) {
  return MtuSearch{to, ticket, round_trip}.run(stop);
}

}  // namespace isobar::probes

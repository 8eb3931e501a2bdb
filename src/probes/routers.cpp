#include "probes/routers.h"

#include <array>
#include <optional>

#include <linux/errqueue.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip_icmp.h>

#include "os/poll.h"

namespace isobar::probes {
namespace {

constexpr int most_hops = 16;

os::Fd send_expiring(const os::Address& destination, int hops) {
  os::Fd socket = os::make_socket(destination.family(), SOCK_DGRAM);
  const bool v4 = destination.family() == AF_INET;
  const int level = v4 ? int{IPPROTO_IP} : int{IPPROTO_IPV6};
  os::try_option(socket.get(), level, v4 ? IP_RECVERR : IPV6_RECVERR, 1);
  os::try_option(socket.get(), level, v4 ? IP_TTL : IPV6_UNICAST_HOPS, hops);
  ::sendto(socket.get(), "", 0, 0, destination.data(), destination.size());
  return socket;
}

std::optional<std::string> router_that_dropped(int socket) {
  alignas(cmsghdr) std::array<char, 256> control{};
  msghdr message{.msg_control = control.data(), .msg_controllen = control.size()};
  if (::recvmsg(socket, &message, MSG_ERRQUEUE) < 0) return std::nullopt;
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  if (header == nullptr) return std::nullopt;
  auto* const error = reinterpret_cast<sock_extended_err*>(CMSG_DATA(header));
  const bool v4 = error->ee_origin == SO_EE_ORIGIN_ICMP && error->ee_type == ICMP_TIME_EXCEEDED;
  const bool v6 = error->ee_origin == SO_EE_ORIGIN_ICMP6 && error->ee_type == ICMP6_TIME_EXCEEDED;
  if (!v4 && !v6) return std::nullopt;
  return os::Address{SO_EE_OFFENDER(error),
                     static_cast<socklen_t>(v4 ? sizeof(sockaddr_in) : sizeof(sockaddr_in6))}
      .ip();
}

}  // namespace

std::vector<std::vector<std::string>> find_routers(std::span<const os::Address> destinations,
                                                   Seconds patience) {
  std::vector<std::vector<os::Fd>> sockets;
  for (const os::Address& destination : destinations) {
    sockets.emplace_back();
    for (int hops = 1; hops <= most_hops; ++hops)
      sockets.back().push_back(send_expiring(destination, hops));
  }
  os::poll_until({}, os::now() + patience);
  std::vector<std::vector<std::string>> routes(destinations.size());
  for (std::size_t i = 0; i < routes.size(); ++i) {
    for (const os::Fd& socket : sockets[i]) {
      if (auto router = router_that_dropped(socket.get())) routes[i].push_back(std::move(*router));
    }
  }
  return routes;
}

}  // namespace isobar::probes

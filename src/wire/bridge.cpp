#include "wire/bridge.h"

#include "base/text.h"
#include "transport/race.h"
#include "wire/credentials.h"

namespace isobar::wire {
namespace {

using transport::Connection;
using transport::Loop;
using transport::TlsContext;
using transport::Use;

constexpr Seconds next_contact_after = 250ms;
// A host that has gateways seldom answers a dial. If it does, the dial still wins: a way through a
// gateway takes several round trips more.
constexpr Seconds gateway_of_hidden_after = 20ms;
// A detour lasts for the whole copy, so it should not win for one lost SYN.
constexpr Seconds next_bulk_way_after = 1300ms;

/// Closes a connection whichever way its user ends.
struct HangUp {
  std::shared_ptr<Connection> connection;
  ~HangUp() {
    connection->close({ErrorCode::unreachable, "the connection was closed", "try again"});
  }
};

struct Arrival {
  HostId host;
  os::Fd socket;
};

Task<Line> line_straight_to(Loop& loop, Contact host, Use use = Use::control) {
  Line line;
  line.socket = co_await transport::knock(loop, decode(host), use);
  co_return line;
}

Task<Line> line_through(Loop& loop, TlsContext tls, Contact gateway, HostId target,
                        Use use = Use::control) {
  Line line = co_await line_straight_to(loop, gateway);
  const std::shared_ptr<Connection> connection = co_await transport::secure(
      loop, std::move(line.socket), tls, HostId::from_bytes(gateway.id()), nullptr);
  Bridge request;
  request.set_target(target.bytes());
  request.set_may_forward(true);
  request.set_is_bulk(use == Use::bulk);
  const HangUp hang_up{connection};
  co_return co_await cross_bridge(connection->open(), request,
                                  line_straight_to(loop, gateway, use));
}

Task<Arrival> arrive(HostId host, Task<Line> journey) {
  Line line = co_await std::move(journey);
  Arrival arrival{host, std::move(line.socket)};
  co_return arrival;
}

Task<std::shared_ptr<Connection>> secure_first(Loop& loop, TlsContext tls,
                                               transport::Race<Arrival> race) {
  Arrival first = co_await transport::Race<Arrival>::run(loop, std::move(race));
  co_return co_await transport::secure(loop, std::move(first.socket), tls, first.host, nullptr);
}

Task<os::Fd> first_socket(Loop& loop, transport::Race<Line> race) {
  Line first = co_await transport::Race<Line>::run(loop, std::move(race));
  co_return std::move(first.socket);
}

}  // namespace

Task<Line> cross_bridge(Stream gateway, Bridge request, Task<Line> to_gateway) {
  Request message;
  *message.mutable_bridge() = request;
  const Reply reply = co_await ask(gateway, message);
  expect(reply.way().ticket().size() == transport::ticket_size);
  Line line = co_await std::move(to_gateway);
  send_opening(line.socket.get(), transport::Opening::ticket, reply.way().ticket());
  line.is_direct = false;
  line.via = gateway.peer().name;
  if (!reply.way().via().empty()) line.via += " and " + printable(reply.way().via());
  co_return line;
}

Task<std::shared_ptr<Connection>> reach(Loop& loop, TlsContext tls,
                                        const std::vector<Contact>& hosts, bool is_hidden) {
  transport::Race<Arrival> race;
  for (const Contact& host : hosts) {
    const HostId id = HostId::from_bytes(host.id());
    race.add(next_contact_after, arrive(id, line_straight_to(loop, host)));
    for (bool is_next = is_hidden; const Contact& gateway : host.gateways()) {
      race.add(std::exchange(is_next, false) ? gateway_of_hidden_after : next_contact_after,
               arrive(id, line_through(loop, tls, gateway, id)));
    }
  }
  return secure_first(loop, std::move(tls), std::move(race));
}

Task<os::Fd> bulk_line_to(Loop& loop, const TlsContext& tls, const Contact& host, bool is_hidden) {
  transport::Race<Line> race;
  race.add(0s, line_straight_to(loop, host, Use::bulk));
  Seconds head_start = is_hidden ? gateway_of_hidden_after : next_bulk_way_after;
  for (const Contact& gateway : host.gateways()) {
    race.add(std::exchange(head_start, is_hidden ? next_contact_after : next_bulk_way_after),
             line_through(loop, tls, gateway, HostId::from_bytes(host.id()), Use::bulk));
  }
  return first_socket(loop, std::move(race));
}

Task<Reply> ask_as_stranger(Loop& loop, TlsContext tls, Contact host, Request request) {
  const std::vector<Contact> hosts{host};
  const std::shared_ptr<Connection> connection = co_await reach(loop, tls, hosts);
  const HangUp hang_up{connection};
  Stream stream = connection->open();
  co_return co_await ask(stream, request);
}

}  // namespace isobar::wire

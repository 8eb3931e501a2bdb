#include "agent/switchboard.h"

#include <algorithm>

#include "agent/settings.h"
#include "transport/race.h"
#include "transport/splice.h"

namespace isobar::agent {
namespace {

using transport::Use;
using wire::Line;

// How long dialling has to itself. A measurement should not take a detour for two lost SYNs.
constexpr Seconds head_start_if_hidden = 250ms;
constexpr Seconds head_start_for_control = 1200ms;
constexpr Seconds head_start_for_bulk = 3500ms;
constexpr Seconds head_start_of_detour = 1500ms;
constexpr Seconds route_memory = 10min;
constexpr Seconds test_patience = 1300ms;  // One lost SYN.
constexpr Seconds longest_stranger_bridge = 15s;
constexpr std::size_t most_bridges = 4096;
constexpr std::size_t most_bridges_for_strangers = 256;
constexpr std::size_t most_ways = 8;
constexpr std::size_t last_resorts = 2;
constexpr const char* tunnel_name = "ssh";

Use use_of(bool is_bulk) { return is_bulk ? Use::bulk : Use::control; }

}  // namespace

/// Waits for the connection that will say its ticket.
class Switchboard::Appointment {
 public:
  explicit Appointment(Switchboard& owner) : owner_{owner} { owner.appointments_[ticket] = this; }
  Appointment(const Appointment&) = delete;
  ~Appointment() { owner_.appointments_.erase(ticket); }

  void keep(os::Fd socket) {
    socket_ = std::move(socket);
    has_come_.notify();
  }
  Task<os::Fd> wait() {
    if (!socket_) co_await has_come_.wait(os::now() + 2 * transport::dial_patience);
    if (socket_) co_return std::move(socket_);
    throw Error{ErrorCode::unreachable, "the promised connection did not come", "try again"};
  }

  const std::string ticket = os::random_bytes(transport::ticket_size);

 private:
  Switchboard& owner_;
  os::Fd socket_;
  transport::Event has_come_;
};

void Switchboard::on_ticket(const std::string& ticket, os::Fd socket) {
  if (auto appointment = appointments_.extract(ticket))
    appointment.mapped()->keep(std::move(socket));
}

Task<Line> Switchboard::dial(Record host, Use use, Seconds patience) {
  transport::Destination destination{host->id, host->addresses};
  Line line;
  if (const auto address = tunnel_address(tunnel_, host->id)) {
    destination.addresses = {*address};
    line = {.is_direct = false, .via = tunnel_name};
  }
  line.socket = co_await transport::knock(core_.loop, destination, use, patience);
  dialled_.insert(host->id);
  co_return line;
}

bool Switchboard::can_dial(const HostId& host) const {
  return dialled_.contains(host) || tunnel_address(tunnel_, host);
}

Task<Line> Switchboard::be_called_back(Record host, Use use) {
  Stream stream = co_await core_.peers.open(host, Reach::near);
  Appointment appointment{*this};
  wire::Request request;
  request.mutable_call_back()->set_ticket(appointment.ticket);
  request.mutable_call_back()->set_is_bulk(use == Use::bulk);
  const wire::Reply reply = co_await wire::ask(stream, request, 2 * transport::dial_patience);
  Line line{.is_direct = false, .via = reply.way().via().empty() ? "" : tunnel_name};
  line.socket = co_await appointment.wait();
  co_return line;
}

Task<> Switchboard::serve_call_back(Stream& stream, const wire::CallBack& request) {
  const bool is_test = request.ticket().empty();
  wire::expect(is_test || request.ticket().size() == transport::ticket_size);
  const Record caller = core_.host(stream.peer().key).record;
  wire::Reply reply;
  try {
    Line line = co_await dial(caller, use_of(request.is_bulk()),
                              is_test ? test_patience : transport::dial_patience);
    reply.mutable_way()->set_is_direct(true);
    reply.mutable_way()->set_via(line.via);
    if (!is_test) {
      send_opening(line.socket.get(), transport::Opening::ticket, request.ticket());
      greet_(std::move(line.socket));
    }
  } catch (const Error&) {
    if (!is_test) throw;
    reply.mutable_way();
  }
  wire::post(stream, reply);
  // A host that tests us keeps the stream, and so the connection, if it makes us its gateway.
  if (is_test) co_await stream.receive();
}

std::vector<Switchboard::Way> Switchboard::ways_to(const directory::HostRecord& host,
                                                   int bridges) const {
  std::vector<Way> ways{std::nullopt};
  if (core_.peers.is_connected(host.id)) ways.emplace_back(host.id);
  const auto add = [&](const HostId& id) {
    const auto gateway = core_.node.find(id, os::now());
    if (gateway && gateway->may_answer() && id != core_.self().id && id != host.id &&
        std::ranges::count(ways, id) == 0 && ways.size() < most_ways)
      ways.emplace_back(id);
  };
  const std::size_t near_ways = ways.size();
  if (bridges > 0) std::ranges::for_each(host.gateways, add);
  if (bridges > 1) std::ranges::for_each(core_.self().gateways, add);
  // Gateways take a moment to be found, and some firewalls part only two hosts.
  if (bridges > 1 && ways.size() == near_ways) {
    for (const directory::Host& other : core_.hosts()) {
      if (other.record->relays && core_.peers.is_connected(other.record->id) &&
          ways.size() < near_ways + last_resorts)
        add(other.record->id);
    }
  }
  const auto known = routes_.find(host.id);
  if (known != routes_.end()) {
    std::ranges::stable_partition(ways, [&](const Way& way) { return way == known->second.way; });
  }
  return ways;
}

Task<Line> Switchboard::try_way(Record host, Way way, Use use, int bridges) {
  Line line;
  if (!way) {
    line = co_await dial(host, use);
  } else if (way == host->id) {
    line = co_await be_called_back(host, use);
  } else {
    const Record gateway = core_.host(*way).record;
    Stream stream = co_await core_.peers.open(gateway, Reach::near);
    wire::Bridge request;
    request.set_target(host->id.bytes());
    request.set_is_bulk(use == Use::bulk);
    request.set_may_forward(bridges > 1);
    line = co_await wire::cross_bridge(std::move(stream), request, find_line(gateway, use, 0));
  }
  // Where nobody is known to be hidden, a detour is more likely to be needed for a moment only.
  const bool is_lasting = !host->gateways.empty() || !core_.self().gateways.empty();
  const auto known = routes_.find(host->id);
  if (!way) {
    routes_.erase(host->id);
  } else if (is_lasting && (known == routes_.end() || known->second.way != way)) {
    routes_[host->id] = {way, os::now()};
  }
  co_return line;
}

Task<Line> Switchboard::find_line(const Record& host, Use use, int bridges) {
  std::erase_if(routes_,
                [](const auto& entry) { return os::now() - entry.second.found_at > route_memory; });
  const Seconds for_dialling =
      !host->gateways.empty() ? head_start_if_hidden
                              : (use == Use::bulk ? head_start_for_bulk : head_start_for_control);
  transport::Race<Line> race;
  Seconds head_start{};
  for (const Way& way : ways_to(*host, bridges)) {
    race.add(head_start, try_way(host, way, use, bridges));
    head_start = !way ? for_dialling
                      : (way == host->id && !core_.self().gateways.empty() ? head_start_if_hidden
                                                                           : head_start_of_detour);
  }
  return transport::Race<Line>::run(core_.loop, std::move(race));
}

Task<Line> Switchboard::line_to(const Record& host, Use use, Reach reach) {
  return find_line(host, use, reach == Reach::any ? 2 : 0);
}

Task<> Switchboard::serve_bridge(Stream& stream, const wire::Bridge& request) {
  const HostId target = HostId::from_bytes(request.target());
  const bool is_stranger = stream.peer().role == access::Role::stranger;
  if (!core_.self().relays || (is_stranger && !is_issuer(core_.charter, target))) {
    throw Error{ErrorCode::unreachable, core_.self().name + " does not relay that",
                "open the agent's port, or give a host that both can reach an agent"};
  }
  if (bridges_ >= (is_stranger ? most_bridges_for_strangers : most_bridges))
    throw Error{ErrorCode::busy, core_.self().name + " relays all that it can",
                "add another gateway"};
  ++bridges_;
  const std::shared_ptr<std::size_t> counted{&bridges_, [](std::size_t* count) { --*count; }};

  Line far = co_await find_line(core_.host(target).record, use_of(request.is_bulk()),
                                request.may_forward() ? 1 : 0);
  Appointment appointment{*this};
  wire::Reply reply;
  reply.mutable_way()->set_ticket(appointment.ticket);
  reply.mutable_way()->set_via(far.via);
  wire::post(stream, reply);
  stream.close();
  os::Fd near = co_await appointment.wait();
  for (const os::Fd* leg : {&near, &far.socket}) transport::notice_silence(leg->get());
  co_await transport::splice(core_.loop, std::move(near), std::move(far.socket),
                             is_stranger ? os::now() + longest_stranger_bridge : transport::never);
}

}  // namespace isobar::agent

#include "agent/agent.h"

#include <csignal>

#include <fmt/format.h>
#include <unistd.h>

#include "agent/coordinator.h"
#include "agent/enrolment.h"
#include "agent/gossiper.h"
#include "agent/issuer.h"
#include "agent/listener.h"
#include "agent/participant.h"
#include "agent/ports.h"
#include "agent/relay.h"
#include "agent/runner.h"
#include "base/host_list.h"
#include "os/local_socket.h"
#include "wire/credentials.h"

namespace isobar::agent {
namespace {

using wire::Request;

constexpr Seconds time_to_say_goodbye = 50ms;

directory::HostRecord first_record(const Settings& settings, const Enrolment& enrolment,
                                   const Ports& ports, const access::HostPolicy& policy) {
  directory::HostRecord record{
      .id = enrolment.credentials.key.id(),
      .name = settings.name,
      .site = settings.site,
      .owner = policy.owner,
      .addresses = ports.addresses,
      .interface = ports.interface,
      .interface_speed = os::rated_speed(ports.interface),
      .slots = settings.slots > 0 ? settings.slots : os::processor_use().usable_count,
      .is_issuer = enrolment.issuer.has_value(),
      .measure_only = settings.measure_only};
  for (const auto& [guest, uid] : policy.guests) record.guests.push_back(guest);
  for (const directory::Host& host : enrolment.known_hosts) {
    if (host.record->id == record.id) record.incarnation = host.record->incarnation + 1;
  }
  return record;
}

/// Wires the services together and hands each request to its own.
class Agent {
 public:
  Agent(const client::Home& home, const Settings& settings, const access::HostPolicy& policy,
        store::Store& store, const Enrolment& enrolment, Ports ports)
      : core_{.loop = loop_,
              .store = store,
              .policy = policy,
              .membership = {first_record(settings, enrolment, ports, policy), os::now(),
                             os::random_seed()},
              .peers = {loop_,
                        {enrolment.credentials.authority(), &enrolment.credentials},
                        handler(false)},
              .warrants = wire::WarrantReader{enrolment.credentials.authority()}},
        responder_{loop_, std::move(ports.udp)},
        monitor_{core_, responder_, home},
        gossiper_{core_, maps_, home},
        issuer_{core_, enrolment.issuer},
        listener_{core_,
                  responder_,
                  {handler(false), handler(true)},
                  std::move(ports.tcp),
                  os::listen_locally(home.socket_file(settings.name)).value_or(os::Fd{})} {
    for (const directory::Host& host : Random{os::random_seed()}.shuffled(enrolment.known_hosts)) {
      core_.membership.remember(host, os::now());
    }
  }

  ~Agent() {
    // Nothing may call back into the loop, or into its coroutines' frames, once they are gone.
    loop_.stop_workers();
    core_.store.close();
    loop_.shut_down();
  }

  void run() { loop_.run_until_done(serve_until_signalled()); }

 private:
  transport::Connection::Handler handler(bool is_local) {
    return [this, is_local](Stream stream) { loop_.spawn(serve(std::move(stream), is_local)); };
  }

  Task<> serve_until_signalled() {
    asio::signal_set signals{loop_.get_executor(), SIGINT, SIGTERM};
    os::log(fmt::format("{} is listening at {}", core_.self().name,
                        fmt::join(core_.self().addresses, ", ")));
    co_await signals.async_wait(asio::use_awaitable);
    core_.membership.leave(os::now());
    gossiper_.flush();
    co_await transport::sleep_until(os::now() + time_to_say_goodbye);
  }

  Task<> serve(Stream stream, bool is_local) {
    try {
      const auto request =
          co_await wire::receive<Request>(stream, os::now() + wire::reply_patience);
      if (request) co_await dispatch(stream, *request, is_local);
    } catch (const Error& error) {
      wire::post(stream, wire::failure(error));
    }
  }

  static void check_allowed(const access::Identity& peer, const Request& request, bool is_local) {
    const bool is_for_hosts =
        request.has_gossip() || request.has_put_map() || request.has_session();
    if ((peer.role == access::Role::stranger && !request.has_redeem()) ||
        (is_for_hosts && peer.role != access::Role::host) ||
        (!request.relay_to().empty() && !is_local)) {
      throw Error{ErrorCode::refused, "this caller may not ask that",
                  "join or log in with a token"};
    }
  }

  Task<> dispatch(Stream& stream, const Request& request, bool is_local) {
    check_allowed(stream.peer(), request, is_local);
    if (!request.relay_to().empty()) return relay(core_, stream, request);
    switch (request.kind_case()) {
      case Request::kGossip: return gossiper_.serve(stream);
      case Request::kRedeem: return issuer_.serve_redeem(stream, request.redeem());
      case Request::kInvite: return issuer_.serve_invite(stream, request.invite());
      case Request::kHosts: return stream.send(core_.describe().SerializeAsString());
      case Request::kGetMap: return stream.send(maps_.reply());
      case Request::kPutMap: return maps_.serve_put(stream, request.put_map());
      case Request::kSensing: return monitor_.serve(stream, request.sensing());
      case Request::kRun: return serve_run(core_, monitor_, stream, request.run());
      case Request::kProbe: return serve_probe(core_, maps_, stream, request.probe());
      case Request::kSurvey: return serve_survey(core_, maps_, stream, request.survey());
      case Request::kSession: return participant_.serve(stream, request.session());
      case Request::KIND_NOT_SET: break;
    }
    throw wire::unreadable_message();
  }

  transport::Loop loop_;
  Core core_;
  MapKeeper maps_{core_};
  probes::Responder responder_;
  Monitor monitor_;
  Gossiper gossiper_;
  Issuer issuer_;
  Participant participant_{core_, responder_};
  Listener listener_;
};

}  // namespace

void run_agent(const client::Home& home, Settings settings) {
  // Whatever can be refused is checked before a token is spent or a folder is made.
  access::HostPolicy policy{.measure_only = settings.measure_only,
                            .agent_is_root = ::geteuid() == 0};
  for (const std::string& guest : settings.guests) access::allow_guest(policy, guest);
  if (!settings.site.empty()) check_name(settings.site, "site");
  if (!settings.token.empty()) wire::parse_token(settings.token);
  settings.name = choose_name(home, settings);

  std::signal(SIGPIPE, SIG_IGN);
  os::raise_file_limit();
  os::make_private_folder(home.host_folder(settings.name));
  store::Store store{home.database_file(settings.name)};
  recall_settings(store, settings);
  Ports ports = open_ports(settings.listen);
  const Enrolment enrolment = enrol(home, settings, store);
  policy.owner = enrolment.credentials.identity().owner;
  Agent{home, settings, policy, store, enrolment, std::move(ports)}.run();
}

}  // namespace isobar::agent

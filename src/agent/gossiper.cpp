#include "agent/gossiper.h"

#include <fmt/format.h>

#include "client/keyring.h"
#include "wire/model.h"

namespace isobar::agent {
namespace {
constexpr Seconds outlet_idle_limit = 30s;
}

Gossiper::Gossiper(Core& core, MapKeeper& maps, client::Home home)
    : core_{core}, maps_{maps}, home_{std::move(home)} {
  note({core.host(core.self().id)});
  core.loop.spawn(keep_time());
}

Task<> Gossiper::keep_time() {
  while (true) {
    core_.membership.on_timeout(os::now());
    flush();
    std::erase_if(outlets_, [](const auto& entry) {
      return entry.second.stream && os::now() - entry.second.last_used > outlet_idle_limit;
    });
    co_await transport::sleep_until(core_.membership.deadline());
  }
}

Task<> Gossiper::serve(Stream& stream) {
  while (const auto message = co_await wire::receive<wire::Gossip>(stream)) {
    core_.membership.on_message(stream.peer().key, wire::decode(*message), os::now());
    maps_.on_peer_version(stream.peer().key, message->map_version());
    flush();
  }
}

void Gossiper::flush() {
  for (auto entry = outlets_.begin(); entry != outlets_.end();) {
    const std::optional<Stream>& stream = entry->second.stream;
    const bool is_lost = stream && (!stream->is_open() || stream->is_backed_up());
    if (is_lost) core_.membership.on_link_lost(entry->first, os::now());
    entry = is_lost ? outlets_.erase(entry) : std::next(entry);
  }
  note(core_.membership.poll_changes(os::now()));
  for (const gossip::Outgoing& outgoing : core_.membership.poll_outgoing(os::now()))
    send(outgoing.to, outgoing.message);
}

void Gossiper::send(const HostId& peer, const gossip::Message& message) {
  wire::Gossip encoded = wire::encode(message);
  encoded.set_map_version(maps_.version());
  Outlet& outlet = outlets_[peer];
  outlet.last_used = os::now();
  if (outlet.stream) return wire::post(*outlet.stream, encoded);
  outlet.waiting.push_back(encoded.SerializeAsString());
  if (outlet.waiting.size() == 1) core_.loop.spawn(open_outlet(peer));
}

Task<> Gossiper::open_outlet(HostId peer) try {
  Stream stream = co_await core_.peers.open(core_.host(peer).record);
  wire::Request request;
  request.mutable_gossip();
  wire::post(stream, request);
  Outlet& outlet = outlets_[peer];
  for (std::string& message : std::exchange(outlet.waiting, {})) stream.post(std::move(message));
  outlet.stream.emplace(std::move(stream));
} catch (const Error&) {
  outlets_.erase(peer);
  core_.membership.on_link_lost(peer, os::now());
}

void Gossiper::note(const std::vector<directory::Host>& changes) {
  bool has_news = false;
  for (const directory::Host& host : changes) {
    const HostId& id = host.record->id;
    if (host.state == directory::State::suspect) continue;
    core_.store.submit([id, bytes = wire::encode(host).SerializeAsString()](store::Tables& tables) {
      tables.put_host(id.bytes(), bytes);
    });
    // A connection that has been silent this long would wait out TCP's back-off once the path
    // heals.
    const auto outlet = outlets_.find(id);
    if (host.state == directory::State::dead) {
      core_.peers.distrust(id);
      if (outlet != outlets_.end() && outlet->second.stream) outlets_.erase(outlet);
      core_.membership.on_link_lost(id, os::now());
    }
    const auto [logged, is_new] = logged_.try_emplace(id, host.state);
    if (!is_new && std::exchange(logged->second, host.state) == host.state) continue;
    has_news = has_news || host.may_answer();
    if (id != core_.self().id)
      os::log(fmt::format("{} is {}", host.record->name, to_string(host.state)));
  }
  // So that the founder's commands still find the grid when its own agent is down.
  if (has_news && core_.self().is_issuer) {
    core_.store.submit([home = home_, hosts = core_.hosts()](store::Tables&) {
      client::save_contacts(home, hosts);
    });
  }
}

}  // namespace isobar::agent

#include "agent/relay.h"

namespace isobar::agent {
namespace {

Task<> pass_on(Stream& from, Stream& to, std::string source) {
  try {
    while (auto message = co_await from.receive()) co_await to.send(std::move(*message));
  } catch (const Error& error) {
    if (!source.empty()) wire::post(to, wire::failure(error.within("lost " + source)));
  }
  to.close();
}

}  // namespace

Task<> relay(Core& core, Stream& caller, wire::Request request) {
  const directory::Host host = core.host(HostId::from_bytes(request.relay_to()));
  Stream target = co_await core.open(host);
  request.clear_relay_to();
  wire::post(target, request);
  std::vector<Task<>> directions;
  directions.push_back(pass_on(caller, target, ""));
  directions.push_back(pass_on(target, caller, host.record->name));
  co_await core.loop.all(std::move(directions));
}

}  // namespace isobar::agent

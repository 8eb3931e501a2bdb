// The calls of Client that only read.
#include "client/client.h"
#include "client/link.h"
#include "wire/model.h"

namespace isobar::client {

Client::Client(const Home& home) : link_{std::make_unique<Link>(home)} {}
Client::~Client() = default;

const std::vector<directory::Host>& Client::hosts() { return link_->hosts(); }

void Client::require(access::Right right) { link_->user(right); }

std::optional<network::Map> Client::map() {
  wire::Request request;
  request.mutable_get_map();
  const wire::Reply reply = link_->ask(nullptr, request);
  if (!reply.has_map()) return std::nullopt;
  return wire::decode(reply.map());
}

std::vector<network::HostTraffic> Client::traffic(const network::Map& map) {
  std::vector<network::HostTraffic> traffic(map.hosts.size());
  for (const directory::Host& host : hosts()) {
    const directory::Status& status = host.record->status;
    if (!host.may_answer() || status.sending + status.receiving == Bandwidth{}) continue;
    if (const auto index = map.find(host.record->name))
      traffic[*index] = {status.sending, status.receiving};
  }
  return traffic;
}

}  // namespace isobar::client

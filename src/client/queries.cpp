// The calls of Client that only read.
#include <fmt/format.h>

#include "base/text.h"
#include "client/client.h"
#include "client/link.h"
#include "wire/model.h"

namespace isobar::client {
namespace {

wire::History ask_history(Link& link, const std::string& host, const std::string& series) {
  wire::Request request;
  request.set_history(series);
  return link.ask(host.empty() ? nullptr : &directory::find_host(link.hosts(), host), request)
      .history();
}

}  // namespace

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

std::vector<std::string> Client::series_names(const std::string& host) {
  const wire::History history = ask_history(*link_, host, "");
  return {history.series().begin(), history.series().end()};
}

forecast::Series Client::history(const std::string& host, const std::string& series) {
  const wire::History history = ask_history(*link_, host, series);
  if (history.values().empty() || history.values_size() != history.times_s_size()) {
    throw Error{ErrorCode::not_found, fmt::format("there is no series {}", quoted(series)),
                "run `isobar history` to list them"};
  }
  forecast::Series result;
  for (int i = 0; i < history.values_size(); ++i)
    result.push_back({wire::decode_time(history.times_s(i)), history.values(i)});
  return result;
}

}  // namespace isobar::client

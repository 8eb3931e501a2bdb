#include "client/history.h"

#include <fmt/format.h>

#include "base/text.h"
#include "client/link.h"
#include "wire/model.h"

namespace isobar::client {
namespace {

wire::SensingReply ask_history(Link& link, const std::string& host, const std::string& series) {
  wire::Request request;
  request.mutable_sensing()->set_series(series);
  return link.ask(host.empty() ? nullptr : &directory::find_host(link.hosts(), host), request)
      .sensing();
}

}  // namespace

std::vector<std::string> series_names(Client& client, const std::string& host) {
  const wire::SensingReply history = ask_history(client.link(), host, "");
  return {history.series().begin(), history.series().end()};
}

forecast::Series history(Client& client, const std::string& host, const std::string& series) {
  const wire::SensingReply history = ask_history(client.link(), host, series);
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

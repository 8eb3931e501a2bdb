#include "client/history.h"

#include <ranges>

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

std::vector<forecast::Point> points_of(const wire::SensingReply& reply) {
  std::vector<forecast::Point> points;
  for (int i = 0; i < reply.values_size(); ++i) {
    if (i >= reply.times_s_size() || !forecast::is_usable(reply.values(i)))
      throw wire::unreadable_message();
    forecast::Point& point =
        points.emplace_back(forecast::Point{wire::decode_time(reply.times_s(i)), reply.values(i)});
    if (i < reply.counts_size()) point.count = std::max(1.0F, reply.counts(i));
    if (i < reply.spans_s_size()) point.span_s = reply.spans_s(i);
  }
  return points;
}

}  // namespace

std::vector<std::pair<std::string, forecast::Sample>> latest_samples(Client& client,
                                                                     const std::string& host) {
  const wire::SensingReply reply = ask_history(client.link(), host, "");
  const forecast::Series samples = forecast::to_series(points_of(reply));
  if (std::ssize(samples) != reply.series_size()) throw wire::unreadable_message();
  std::vector<std::pair<std::string, forecast::Sample>> latest;
  for (const std::string& name : reply.series()) latest.emplace_back(name, samples[latest.size()]);
  return latest;
}

std::vector<forecast::Point> history(Client& client, const std::string& host,
                                     const std::string& series) {
  std::vector<forecast::Point> points = points_of(ask_history(client.link(), host, series));
  if (series.empty() || points.empty()) {
    throw Error{ErrorCode::not_found, fmt::format("there is no series {}", quoted(series)),
                fmt::format("run `isobar history{}` to list them", host.empty() ? "" : " " + host)};
  }
  return points;
}

std::map<std::string, std::vector<forecast::Point>> histories(Client& client,
                                                              const std::string& series) {
  std::vector<const directory::Host*> alive;
  for (const directory::Host& host : client.hosts()) {
    if (host.state == directory::State::alive) alive.push_back(&host);
  }
  wire::Request request;
  request.mutable_sensing()->set_series(series);
  std::map<std::string, std::vector<forecast::Point>> found;
  for (const Link::Answer& answer : client.link().ask_each(alive, request)) {
    if (answer.reply.sensing().values_size() > 0)
      found[answer.host->record->name] = points_of(answer.reply.sensing());
  }
  return found;
}

forecast::Series basis_for(std::span<const forecast::Point> history, Seconds horizon) {
  constexpr double least_horizons = 6;  // With fewer, a forecast cannot learn from its outcomes.
  forecast::Series basis = forecast::in_steps(history, 0s);
  for (const forecast::Point& point : history | std::views::reverse) {
    const bool is_enough =
        !basis.empty() && basis.back().time - basis.front().time >= least_horizons * horizon;
    if (is_enough || (!basis.empty() && Seconds{point.span_s} > horizon)) break;
    if (basis.empty() || point.time + Seconds{point.span_s} < basis.front().time)
      basis = forecast::in_steps(history, Seconds{point.span_s});
  }
  return basis;
}

}  // namespace isobar::client

#include "agent/peers.h"

#include <fmt/format.h>

namespace isobar::agent {
namespace {
constexpr Seconds idle_limit = 1min;
constexpr Seconds brand_new = 1s;
}  // namespace

using transport::Connection;
using transport::Task;

Peers::Peers(transport::Loop& loop, transport::TlsContext tls, Dialer dial,
             Connection::Handler on_stream)
    : loop_{loop}, tls_{std::move(tls)}, dial_{std::move(dial)}, on_stream_{std::move(on_stream)} {
  loop.spawn(close_idle_connections());
}

// An older one may lead to the host as it was before a restart.
std::shared_ptr<Connection> Peers::newest(const HostId& host) const {
  std::shared_ptr<Connection> found;
  for (auto [tie, end] = ties_.equal_range(host); tie != end; ++tie) {
    if (tie->second.is_trusted && tie->second.connection->is_open()) found = tie->second.connection;
  }
  return found;
}

bool Peers::is_connected(const HostId& host) const { return newest(host) != nullptr; }

Task<> Peers::dial(Record host, Reach reach) {
  Dialing& dialing = dialings_[{host->id, reach}];
  try {
    wire::Line line = co_await dial_(host, reach);
    if (!is_connected(host->id)) {
      Tie tie{.is_ours = true};
      tie.connection =
          co_await transport::secure(loop_, std::move(line.socket), tls_, host->id, on_stream_);
      ties_.emplace(host->id, std::move(tie));
    }
  } catch (const Error& error) {
    dialing.failure = error;
  }
  dialing.is_under_way = false;
  changed_.notify();
}

Task<transport::Stream> Peers::open(Record host, Reach reach) {
  Dialing& dialing = dialings_[{host->id, reach}];
  if (!is_connected(host->id) && !dialing.is_under_way) {
    dialing = {.is_under_way = true};
    loop_.spawn(dial(host, reach));
  }
  while (!is_connected(host->id) && dialing.is_under_way) co_await changed_.wait();
  const std::shared_ptr<Connection> connection = newest(host->id);
  if (!connection) {
    throw dialing.failure
        .value_or(Error{ErrorCode::unreachable, "the connection was closed", "try again"})
        .within(fmt::format("cannot reach {}", host->name));
  }
  directory::check_certified_name(*host, connection->peer().name);
  co_return connection->open();
}

void Peers::adopt(const std::shared_ptr<Connection>& connection) {
  ties_.emplace(connection->peer().key, Tie{connection});
  changed_.notify();
}

void Peers::distrust(const HostId& host) {
  for (auto [tie, end] = ties_.equal_range(host); tie != end; ++tie) {
    if (os::now() - tie->second.since > brand_new) tie->second.is_trusted = false;
  }
}

void Peers::close_if(const std::function<bool(const access::Identity&)>& is_unwanted) {
  for (const auto& [host, tie] : ties_) {
    if (is_unwanted(tie.connection->peer()))
      tie.connection->close(
          {ErrorCode::unreachable, "the host was revoked, or an address went away", "try again"});
  }
}

Task<> Peers::close_idle_connections() {
  while (true) {
    co_await transport::sleep_until(os::now() + idle_limit / 2);
    std::erase_if(ties_, [](const auto& entry) {
      Connection& connection = *entry.second.connection;
      if (entry.second.is_ours && connection.idle_since() < os::now() - idle_limit)
        connection.close({ErrorCode::unreachable, "the connection was idle", "try again"});
      return !connection.is_open();
    });
  }
}

}  // namespace isobar::agent

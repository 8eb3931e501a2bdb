#include "agent/peers.h"

#include <fmt/format.h>

#include "transport/dial.h"

namespace isobar::agent {
namespace {
constexpr Seconds idle_limit = 2min;
}

using transport::Connection;
using transport::Task;

Peers::Peers(transport::Loop& loop, transport::TlsContext tls, Connection::Handler on_stream)
    : loop_{loop}, tls_{std::move(tls)}, on_stream_{std::move(on_stream)} {
  loop.spawn(close_idle_connections());
}

Task<transport::Stream> Peers::open(std::shared_ptr<const directory::HostRecord> host) {
  Entry& entry = entries_[host->id];
  const auto is_connected = [&] { return entry.connection && entry.connection->is_open(); };
  if (!is_connected() && !entry.is_dialing) {
    entry.is_dialing = true;
    entry.failure.reset();
    const std::vector<transport::Destination> candidates{{host->id, host->addresses}};
    try {
      const std::shared_ptr<Connection> connection =
          co_await transport::dial(loop_, tls_, candidates, on_stream_);
      dialed_.push_back(connection);
      entry.connection = connection;
    } catch (const Error& error) {
      entry.failure = error;
    }
    entry.is_dialing = false;
    entry.changed.notify();
  }
  while (!is_connected() && entry.is_dialing) co_await entry.changed.wait();
  if (!is_connected()) {
    throw entry.failure
        .value_or(Error{ErrorCode::unreachable, "the connection was closed", "try again"})
        .within(fmt::format("cannot reach {}", host->name));
  }
  directory::check_certified_name(*host, entry.connection->peer().name);
  co_return entry.connection->open();
}

void Peers::adopt(const std::shared_ptr<Connection>& connection) {
  // The newest wins: an older one may lead to the host as it was before a restart.
  Entry& entry = entries_[connection->peer().key];
  entry.connection = connection;
  entry.changed.notify();
}

void Peers::distrust(const HostId& host) { entries_[host].connection.reset(); }

Task<> Peers::close_idle_connections() {
  while (true) {
    co_await transport::sleep_until(os::now() + idle_limit / 2);
    std::erase_if(dialed_, [](const std::weak_ptr<Connection>& weak) {
      const std::shared_ptr<Connection> connection = weak.lock();
      if (connection && connection->idle_since() < os::now() - idle_limit) {
        connection->close({ErrorCode::unreachable, "the connection was idle", "try again"});
      }
      return !connection || !connection->is_open();
    });
  }
}

}  // namespace isobar::agent

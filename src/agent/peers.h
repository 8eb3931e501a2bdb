#pragma once

#include <functional>
#include <map>
#include <memory>

#include "directory/host.h"
#include "wire/bridge.h"

namespace isobar::agent {

using Record = std::shared_ptr<const directory::HostRecord>;

/// Whether a connection may lead through gateways.
enum class Reach : std::uint8_t { near, any };

/// The control connections to other agents: one each, made when first needed.
class Peers {
 public:
  using Dialer = std::function<transport::Task<wire::Line>(Record, Reach)>;

  Peers(transport::Loop& loop, transport::TlsContext tls, Dialer dial,
        transport::Connection::Handler on_stream);

  const transport::TlsContext& tls() const { return tls_; }
  /// For later connections. Those that are open stay so.
  void use(transport::TlsContext tls) { tls_ = std::move(tls); }

  transport::Task<transport::Stream> open(Record host, Reach reach = Reach::any);
  bool is_connected(const HostId& host) const;
  /// A connection that a host made to us serves both ways.
  void adopt(const std::shared_ptr<transport::Connection>& connection);
  /// Unless its connection is brand new, new streams get another. Those under way go on.
  void distrust(const HostId& host);
  void close_if(const std::function<bool(const access::Identity&)>& is_unwanted);

 private:
  struct Tie {
    std::shared_ptr<transport::Connection> connection;
    bool is_ours = false;
    bool is_trusted = true;
    Instant since = os::now();
  };
  struct Dialing {
    bool is_under_way = false;
    std::optional<Error> failure;
  };
  std::shared_ptr<transport::Connection> newest(const HostId& host) const;
  transport::Task<> dial(Record host, Reach reach);
  transport::Task<> close_idle_connections();

  transport::Loop& loop_;
  transport::TlsContext tls_;
  Dialer dial_;
  transport::Connection::Handler on_stream_;
  std::multimap<HostId, Tie> ties_;
  // Apart by reach, so that a dial through a gateway never waits for itself.
  std::map<std::pair<HostId, Reach>, Dialing> dialings_;
  transport::Event changed_;
};

}  // namespace isobar::agent

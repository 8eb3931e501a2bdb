#pragma once

#include <map>
#include <memory>

#include "directory/host.h"
#include "transport/connection.h"

namespace isobar::agent {

/// The control connections to other agents: one each, made when first needed.
class Peers {
 public:
  Peers(transport::Loop& loop, transport::TlsContext tls, transport::Connection::Handler on_stream);

  const transport::TlsContext& tls() const { return tls_; }
  transport::Task<transport::Stream> open(std::shared_ptr<const directory::HostRecord> host);
  /// A connection that a host made to us serves both ways.
  void adopt(const std::shared_ptr<transport::Connection>& connection);
  /// New streams get a new connection. Those under way go on.
  void distrust(const HostId& host);

 private:
  struct Entry {
    std::shared_ptr<transport::Connection> connection;
    bool is_dialing = false;
    std::optional<Error> failure;
    transport::Event changed;
  };
  transport::Task<> close_idle_connections();

  transport::Loop& loop_;
  transport::TlsContext tls_;
  transport::Connection::Handler on_stream_;
  std::map<HostId, Entry> entries_;
  std::vector<std::weak_ptr<transport::Connection>> dialed_;
};

}  // namespace isobar::agent

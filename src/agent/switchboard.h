#pragma once

#include <map>
#include <set>

#include "agent/core.h"

namespace isobar::agent {

/// Makes plain connections to other agents in whatever way works: by dialling, by being called
/// back, or through one or two gateways. It does the same services for others.
class Switchboard {
 public:
  /// `tunnel` is Settings::tunnel. `greet` takes a connection as if it had been accepted.
  Switchboard(Core& core, std::string tunnel, std::function<void(os::Fd)> greet)
      : core_{core}, tunnel_{std::move(tunnel)}, greet_{std::move(greet)} {}

  Task<wire::Line> line_to(const Record& host, transport::Use use, Reach reach = Reach::any);
  /// By dialling alone.
  Task<wire::Line> dial(Record host, transport::Use use,
                        Seconds patience = transport::dial_patience);

  /// Whether dialling it has worked, or is sure to.
  bool can_dial(const HostId& host) const;

  Task<> serve_call_back(Stream& stream, const wire::CallBack& request);
  Task<> serve_bridge(Stream& stream, const wire::Bridge& request);
  /// A connection has said a ticket.
  void on_ticket(const std::string& ticket, os::Fd socket);

 private:
  class Appointment;
  /// Through the gateway with this id. The host's own id stands for a call back, none for a dial.
  using Way = std::optional<HostId>;
  struct Route {
    Way way;
    Instant found_at;
  };

  std::vector<Way> ways_to(const directory::HostRecord& host, int bridges) const;
  Task<wire::Line> find_line(const Record& host, transport::Use use, int bridges);
  Task<wire::Line> try_way(Record host, Way way, transport::Use use, int bridges);
  Task<wire::Line> be_called_back(Record host, transport::Use use);

  Core& core_;
  std::string tunnel_;
  std::function<void(os::Fd)> greet_;
  std::map<std::string, Appointment*> appointments_;
  std::map<HostId, Route> routes_;
  std::set<HostId> dialled_;
  std::size_t bridges_ = 0;
};

}  // namespace isobar::agent

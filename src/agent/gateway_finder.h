#pragma once

#include <map>
#include <set>

#include "agent/switchboard.h"

namespace isobar::agent {

/// Finds out whether this host is hidden, by asking a host of each other network to dial it. It
/// keeps a connection to a few that cannot, and names them in its record as its gateways.
class GatewayFinder {
 public:
  GatewayFinder(Core& core, Switchboard& switchboard);

 private:
  struct Verdict {
    std::vector<std::string> addresses;  // Its own and ours, for which the verdict holds.
    bool dials_us = false;
    Instant until;
  };

  Task<> keep_looking();
  std::vector<Record> candidates() const;
  const Verdict* verdict_on(const directory::HostRecord& host) const;
  std::vector<std::string> addresses_with(const directory::HostRecord& host) const;
  Task<> test(Record host);
  Task<> hold(Record gateway, Stream stream);
  void publish();
  void wake();

  Core& core_;
  Switchboard& switchboard_;
  std::map<HostId, Verdict> verdicts_;
  std::map<HostId, std::pair<Record, Stream*>> gateways_;
  std::set<HostId> testing_;
  bool has_news_ = true;
  transport::Event woken_;
  Announcer::Subscription on_hosts_;
};

}  // namespace isobar::agent

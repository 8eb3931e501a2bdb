#pragma once

#include <map>

#include "agent/core.h"
#include "os/address.h"

namespace isobar::agent {

/// Keeps an ssh connection to each host that can dial this agent in no other way.
class Tunnels {
 public:
  /// The tunnels end at `own`.
  Tunnels(Core& core, const os::Address& own);

  Task<> serve(Stream& stream, const wire::Tunnel& tunnel);

 private:
  struct Kept {
    wire::Tunnel tunnel;
    std::stop_source ending;
  };
  void open(const wire::Tunnel& tunnel);

  Core& core_;
  std::string own_;
  std::map<std::string, Kept> kept_;
};

}  // namespace isobar::agent

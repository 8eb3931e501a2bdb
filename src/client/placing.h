#pragma once

#include "client/profiles.h"
#include "client/running.h"

namespace isobar::client {

/// Finds the host on which one command should finish first, by the caller's profiles.
class Placer {
 public:
  Placer(Client& client, directory::Selection among, Command command);

  /// They have to get there from the host of the agent at hand.
  void add_inputs(Bytes size);
  /// The best first. It is valid until the next call.
  std::vector<placement::Estimate> rank();
  std::optional<profile::Usage> usage_on(const directory::Host& host) const;
  /// Throws Error if no host takes it.
  CommandResult run();

 private:
  Choice choose();

  Client& client_;
  directory::Selection among_;
  Command command_;
  directory::Directory grid_;
  Profiles profiles_;
  Random random_;
  Bytes inputs_;
  std::optional<network::Map> map_;
  mutable std::map<std::string, std::optional<profile::Usage>> usages_;  // By kind.
};

struct PastRun {
  std::vector<std::string> words;
  CommandResult result;
};
/// Refines the caller's profiles of their program, if there are any. It never fails.
void learn_from(Client& client, std::span<const PastRun> runs);

}  // namespace isobar::client

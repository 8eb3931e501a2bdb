#pragma once

#include "agent/core.h"
#include "agent/depot.h"
#include "agent/map_keeper.h"
#include "agent/monitor.h"
#include "wire/bundles.h"

namespace isobar::agent {

/// The agent's services that farms use.
struct FarmContext {
  Core& core;
  Monitor& monitor;
  MapKeeper& maps;
  Depot& depot;
};

/// A job as its user signed it.
struct SignedJob {
  wire::Warrant warrant;
  access::Identity user;
  access::Terms terms;
  wire::Job job;

  /// Checks the signature and the user's standing. Throws Error.
  static SignedJob read(Core& core, const wire::Warrant& warrant);
  /// Takes the hosts of a later signature on the same job. Throws Error on any other.
  void renew(Core& core, const wire::Warrant& renewal);
};

/// Coroutines that use their owner, which has to join them before it ends.
class Crew {
 public:
  explicit Crew(transport::Loop& loop) : loop_{loop} {}
  /// An exception that the task lets out is kept for join().
  void spawn(Task<> task, std::function<void()> on_failure = {});
  /// Throws the first exception of any.
  Task<> join() const;

 private:
  struct State {
    std::size_t running = 0;
    std::exception_ptr failure;
    transport::Event ended;
  };
  static Task<> follow(Task<> task, std::shared_ptr<State> state, std::function<void()> on_failure);

  transport::Loop& loop_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace isobar::agent

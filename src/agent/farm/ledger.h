#pragma once

#include "agent/farm/context.h"

namespace isobar::agent {

/// Counts how often this host has started each task of a job, across restarts, so that whoever
/// passes signed tasks on cannot have them run without end.
class StartLedger {
 public:
  StartLedger(Core& core, const SignedJob& job) : core_{core}, job_{job} {}

  Task<> load();
  /// False if the task has had all its starts.
  [[nodiscard]] bool count(const wire::SignedBundle& bundle, std::uint64_t task);
  void save();

 private:
  std::string key() const { return job_.user.key.bytes() + job_.job.id() + job_.job.round(); }

  Core& core_;
  const SignedJob& job_;
  std::map<std::uint64_t, std::string> counts_;  // By a bundle's first task.
  std::set<std::uint64_t> unsaved_;
};

}  // namespace isobar::agent

#pragma once

#include "agent/farm/context.h"
#include "execution/process.h"

namespace isobar::agent {

/// The agent's end of a keeper, which runs one task at a time.
class Slot {
 public:
  /// Throws Error if it cannot be started.
  Slot(transport::Loop& loop, const wire::KeeperOrder::Terms& terms);

  /// The terms go with the first.
  Task<> order(wire::KeeperOrder order);
  /// A part of the task's outcome, or the last of it. Throws Error if the keeper has gone.
  Task<wire::TaskOutcome> next();
  void signal(int number);
  /// Has the keeper kill its task and end.
  void dismiss();
  Task<> wait_for_end();

 private:
  Slot(transport::Loop& loop, const wire::KeeperOrder::Terms& terms, std::array<os::Fd, 2> ends);
  /// False at the end.
  Task<bool> read_more();

  std::optional<wire::KeeperOrder::Terms> terms_;
  execution::Process keeper_;
  transport::Descriptor socket_;
  std::string unread_;
  bool is_writing_ = false;
  bool may_have_more_ = false;
};

}  // namespace isobar::agent

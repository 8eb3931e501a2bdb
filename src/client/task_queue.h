#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "client/farming.h"

namespace isobar::client {

/// Runs Farm::next_tasks on a thread, a little ahead of need.
class TaskQueue {
 public:
  TaskQueue(std::function<std::vector<FarmTask>()> next, std::function<void()> on_more);
  TaskQueue(const TaskQueue&) = delete;
  ~TaskQueue();

  /// None if it has to wait, and an empty batch at the end.
  std::optional<std::vector<FarmTask>> take();

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable has_room;
    std::deque<std::vector<FarmTask>> batches;
    std::exception_ptr failure;
    std::function<void()> on_more;
  };

  static void fill(State& state, const std::function<std::vector<FarmTask>()>& next);
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace isobar::client

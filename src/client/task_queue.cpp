#include "client/task_queue.h"

#include <thread>

namespace isobar::client {
namespace {

constexpr std::size_t most_batches_ahead = 32;

}  // namespace

TaskQueue::TaskQueue(std::function<std::vector<FarmTask>()> next, std::function<void()> on_more) {
  state_->on_more = std::move(on_more);
  std::thread{[state = state_, next = std::move(next)] { fill(*state, next); }}.detach();
}

TaskQueue::~TaskQueue() {
  const std::scoped_lock lock{state_->mutex};
  state_->on_more = nullptr;
  state_->has_room.notify_one();
}

std::optional<std::vector<FarmTask>> TaskQueue::take() {
  const std::scoped_lock lock{state_->mutex};
  if (state_->batches.empty() && state_->failure) std::rethrow_exception(state_->failure);
  if (state_->batches.empty()) return std::nullopt;
  std::vector<FarmTask> batch = std::move(state_->batches.front());
  state_->batches.pop_front();
  state_->has_room.notify_one();
  return batch;
}

void TaskQueue::fill(State& state, const std::function<std::vector<FarmTask>()>& next) {
  for (bool has_ended = false; !has_ended;) {
    std::vector<FarmTask> batch;
    std::exception_ptr failure;
    try {
      batch = next();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    has_ended = batch.empty();
    std::unique_lock lock{state.mutex};
    state.has_room.wait(
        lock, [&] { return state.batches.size() < most_batches_ahead || !state.on_more; });
    if (!state.on_more) return;
    state.failure = failure;
    if (!failure) state.batches.push_back(std::move(batch));
    state.on_more();
  }
}

}  // namespace isobar::client

#include "transport/loop.h"

#include <thread>

namespace isobar::transport {
namespace {

asio::steady_timer::time_point to_timer(Instant deadline) {
  return deadline == never ? asio::steady_timer::time_point::max()
                           : std::chrono::ceil<asio::steady_timer::duration>(deadline);
}

void log_escape(const std::exception_ptr& error) try {
  if (error) std::rethrow_exception(error);
} catch (const std::exception& escaped) {
  os::log(escaped.what());
}

/// Counts things that are still under way on the loop.
struct Countdown {
  std::size_t left = 1;
  std::exception_ptr error;
  Event done;

  void finish(const std::exception_ptr& failure) {
    if (!error) error = failure;
    if (--left == 0) done.notify();
  }
  Task<> wait() const {
    while (left > 0) co_await done.wait();
    if (error) std::rethrow_exception(error);
  }
};

}  // namespace

Task<bool> Event::wait(Instant deadline) const {
  asio::steady_timer timer{co_await asio::this_coro::executor, to_timer(deadline)};
  struct Entry {
    std::shared_ptr<Waiters> waiters;
    Waiters::iterator place;
    ~Entry() { waiters->erase(place); }
  } const entry{waiters_, waiters_->insert(waiters_->end(), &timer)};
  asio::error_code cancelled;
  co_await timer.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  co_return static_cast<bool>(cancelled);
}

void Event::notify() const {
  for (asio::steady_timer* timer : *waiters_) timer->cancel();
}

Task<> sleep_until(Instant deadline) {
  const Event nothing;
  co_await nothing.wait(deadline);
}

void Loop::spawn(Task<> task) {
  if (!is_shut_down_) asio::co_spawn(get_executor(), std::move(task), log_escape);
}

void Loop::run_until_done(Task<> task) {
  Countdown countdown;
  asio::co_spawn(get_executor(), std::move(task),
                 [&](const std::exception_ptr& error) { countdown.finish(error); });
  restart();
  while (countdown.left > 0) run_one();
  if (countdown.error) std::rethrow_exception(countdown.error);
}

Task<> Loop::all(std::vector<Task<>> tasks) {
  const auto countdown = std::make_shared<Countdown>(tasks.size());
  for (Task<>& task : tasks) {
    asio::co_spawn(get_executor(), std::move(task),
                   [countdown](const std::exception_ptr& error) { countdown->finish(error); });
  }
  co_await countdown->wait();
}

void Loop::start_worker(std::function<void(std::stop_token)> work) {
  const std::scoped_lock lock{mutex_};
  std::thread{[this, work = std::move(work)]() mutable {
    try {
      std::exchange(work, nullptr)(stopping_.get_token());
    } catch (...) {
      log_escape(std::current_exception());
    }
    const std::scoped_lock ending{mutex_};
    --workers_;
    worker_ended_.notify_all();
  }}.detach();
  ++workers_;
}

Task<> Loop::await_callback(std::function<void(std::function<void(std::exception_ptr)>)> start) {
  const auto countdown = std::make_shared<Countdown>();
  start([this, countdown](const std::exception_ptr& error) {
    asio::post(get_executor(), [countdown, error] { countdown->finish(error); });
  });
  co_await countdown->wait();
}

Task<> Loop::offload(std::function<void(std::stop_token)> work) {
  return await_callback(
      [this, work = std::move(work)](std::function<void(std::exception_ptr)> finish) {
        start_worker([work, finish = std::move(finish)](std::stop_token stop) {
          std::exception_ptr error;
          try {
            work(std::move(stop));
          } catch (...) {
            error = std::current_exception();
          }
          finish(error);
        });
      });
}

void Loop::call_from_worker(std::function<Task<>()> task) {
  struct Call {
    std::mutex mutex;
    std::condition_variable_any ended;
    std::optional<std::exception_ptr> error;
  };
  const auto call = std::make_shared<Call>();
  asio::post(get_executor(), [this, call, task = std::move(task)] {
    asio::co_spawn(get_executor(), task(), [call](const std::exception_ptr& error) {
      const std::scoped_lock lock{call->mutex};
      call->error = error;
      call->ended.notify_one();
    });
  });
  std::unique_lock lock{call->mutex};
  if (!call->ended.wait(lock, stopping_.get_token(), [&] { return call->error.has_value(); })) {
    throw Error{ErrorCode::incomplete, "the agent is stopping", "start it again"};
  }
  if (const std::exception_ptr error = call->error.value_or(nullptr)) std::rethrow_exception(error);
}

void Loop::stop_workers() {
  stopping_.request_stop();
  std::unique_lock lock{mutex_};
  worker_ended_.wait(lock, [&] { return workers_ == 0; });
}

void Loop::shut_down() {
  if (std::exchange(is_shut_down_, true)) return;
  stop_workers();
  shutdown();
}

Descriptor::Descriptor(Loop& loop, os::Fd fd) : descriptor_{loop.get_executor(), fd.release()} {
  descriptor_.native_non_blocking(true);
}

void Descriptor::close() {
  asio::error_code ignored;
  descriptor_.close(ignored);  // NOLINT(bugprone-unused-return-value)
}

Task<> Descriptor::ready(asio::posix::descriptor_base::wait_type kind, Instant deadline) {
  std::optional<asio::steady_timer> timer;
  std::shared_ptr<Descriptor*> waiting;  // A timer that has already fired may outlive this wait.
  if (deadline != never) {
    waiting = std::make_shared<Descriptor*>(this);
    timer.emplace(descriptor_.get_executor(), to_timer(deadline))
        .async_wait([still = std::weak_ptr{waiting}](asio::error_code cancelled) {
          const auto self = still.lock();
          if (self && !cancelled && (*self)->is_open()) (*self)->descriptor_.cancel();
        });
  }
  asio::error_code failed;
  co_await descriptor_.async_wait(kind, asio::redirect_error(asio::use_awaitable, failed));
  if (failed || !is_open()) {
    throw Error{ErrorCode::unreachable,
                is_open() ? "no answer came in time" : "the connection was closed",
                "check that the agent runs and that no firewall blocks its port"};
  }
}

}  // namespace isobar::transport

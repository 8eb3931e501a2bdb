#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "os/fd.h"
#include "os/machine.h"
#include "transport/asio.h"

namespace isobar::transport {

/// A coroutine on a Loop. g++ 12 destroys braced temporaries inside a co_await twice, so give
/// such arguments a name first.
template <class T = void>
using Task = asio::awaitable<T>;

inline constexpr Instant never = Instant::max();

/// Wakes the coroutines that wait on it. It has no memory, so wait in a loop over a condition.
class Event {
 public:
  /// False if the deadline came first.
  Task<bool> wait(Instant deadline = never) const;
  void notify() const;

 private:
  using Waiters = std::list<asio::steady_timer*>;
  std::shared_ptr<Waiters> waiters_ = std::make_shared<Waiters>();
};

Task<> sleep_until(Instant deadline);

/// The control loop of a process, and the worker threads that serve it.
class Loop : private asio::io_context {
 public:
  Loop() : asio::io_context{1} {}
  ~Loop() { shut_down(); }

  using asio::io_context::get_executor;
  using asio::io_context::run;
  using asio::io_context::stop;

  /// Runs a task on its own. An exception that it lets out is logged.
  void spawn(Task<> task);
  /// Runs the loop until the task ends.
  void run_until_done(Task<> task);
  /// Runs the tasks side by side, and then throws the first exception of any.
  Task<> all(std::vector<Task<>> tasks);

  /// Starts a thread, which must end soon after its token asks it to stop.
  void start_worker(std::function<void(std::stop_token)> work);
  /// Runs blocking work on a thread of its own.
  Task<> offload(std::function<void(std::stop_token)> work);
  /// Waits for something that calls back, from any thread, with its exception or with none.
  Task<> await_callback(std::function<void(std::function<void(std::exception_ptr)>)> start);
  /// From a worker: runs the task on the loop and blocks until it ends.
  void call_from_worker(std::function<Task<>()> task);

  void stop_workers();
  /// Destroys unfinished coroutines. Call it while the objects that they use are still alive.
  void shut_down();

 private:
  std::stop_source stopping_;
  std::mutex mutex_;
  std::condition_variable_any worker_ended_;
  std::size_t workers_ = 0;
  bool is_shut_down_ = false;
};

/// A non-blocking descriptor that coroutines can wait on.
class Descriptor {
 public:
  Descriptor(Loop& loop, os::Fd fd);

  int get() { return descriptor_.native_handle(); }
  bool is_open() const { return descriptor_.is_open(); }
  /// These throw Error at the deadline, and when the descriptor is closed meanwhile.
  Task<> readable(Instant deadline = never) {
    return ready(asio::posix::descriptor_base::wait_read, deadline);
  }
  Task<> writable(Instant deadline = never) {
    return ready(asio::posix::descriptor_base::wait_write, deadline);
  }
  void close();
  os::Fd release() { return os::Fd{descriptor_.release()}; }

 private:
  Task<> ready(asio::posix::descriptor_base::wait_type kind, Instant deadline);

  asio::posix::stream_descriptor descriptor_;
};

}  // namespace isobar::transport

#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <thread>

#include "runtime/exchange.h"

namespace isobar::runtime {

inline constexpr Instant never = Instant::max();
/// Reads no clock for `forever`.
Instant deadline_after(Seconds patience);

/// Decides who drives the exchange. A thread that waits polls it for a moment itself, which is as
/// quick as a message can be seen, and then sleeps. While no thread polls, one of the engine's
/// does, so that peers are served while the program computes.
class Engine {
 public:
  /// Holds the lock. At its end, those whose wait is over are woken.
  class Turn {
   public:
    explicit Turn(Engine& engine) : engine_{engine} { lock(); }
    Turn(const Turn&) = delete;
    ~Turn();  // NOLINT(bugprone-exception-escape): only if memory runs out.
    void lock();
    void unlock() { engine_.mutex_.unlock(); }

   private:
    Engine& engine_;
  };

  enum class Stopping : std::uint8_t { throws, is_ignored };

  explicit Engine(Exchange& exchange);
  ~Engine();

  /// False at the deadline. `is_over` is called under the lock by any thread, and changes nothing.
  template <class Test>
  bool wait(Turn& turn, const Test& is_over, Instant deadline = never,
            Stopping stopping = Stopping::throws) {
    return is_over() || wait_for(turn, std::cref(is_over), deadline, stopping);
  }

  /// From now on, that token makes the waits of this thread throw.
  static void obey(std::stop_token stop);
  static bool is_stopped();

 private:
  using Condition = std::function<bool()>;
  struct Sleeper {
    explicit Sleeper(const Condition& condition) : is_over{condition} {}
    const Condition& is_over;
    std::condition_variable_any alarm;
  };
  bool wait_for(Turn& turn, const Condition& is_over, Instant deadline, Stopping stopping);
  void spin(Turn& turn, const Condition& is_over, Instant deadline);
  void sleep(Turn& turn, const Condition& is_over, Instant deadline);
  void settle();
  void nudge() const;
  void stand_in(const std::stop_token& stop);

  Exchange& exchange_;
  std::mutex mutex_;
  std::atomic<int> contenders_ = 0;
  std::list<Sleeper> sleepers_;
  bool has_spinner_ = false;
  unsigned polls_ = 0;
  std::atomic<bool> was_polled_ = false;       // By the program, since the stand-in last looked.
  std::atomic<bool> are_sockets_due_ = false;  // However seldom the program polls.
  bool is_stand_in_asleep_ = false;
  os::Fd bell_;
  std::jthread stand_in_;
};

using Turn = Engine::Turn;

}  // namespace isobar::runtime

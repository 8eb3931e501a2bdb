#include "runtime/engine.h"

#include <sys/eventfd.h>

#include "os/poll.h"

namespace isobar::runtime {
namespace {

// Long enough for a peer to copy a megabyte. For most of it, other threads go first.
constexpr Seconds longest_spin = 250us;
constexpr Seconds selfish_spin = 30us;
// The longest that peers go unserved after the program has stopped waiting.
constexpr Seconds stand_in_pause = 1ms;
constexpr unsigned polls_per_socket_check = 512;
constexpr unsigned polls_per_clock_check = 32;

thread_local std::stop_token task_stop;

}  // namespace

Instant deadline_after(Seconds patience) {
  constexpr Seconds as_good_as_forever = 24h * 365 * 100;
  return patience >= as_good_as_forever ? never : os::now() + patience;
}

void Engine::Turn::lock() {
  if (engine_.mutex_.try_lock()) return;
  ++engine_.contenders_;
  engine_.mutex_.lock();
  --engine_.contenders_;
}

Engine::Turn::~Turn() {  // NOLINT(bugprone-exception-escape)
  engine_.settle();
  unlock();
}

Engine::Engine(Exchange& exchange)
    : exchange_{exchange},
      bell_{os::check(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an event")},
      stand_in_{[this](const std::stop_token& stop) { stand_in(stop); }} {}

Engine::~Engine() {
  stand_in_.request_stop();
  nudge();
}

void Engine::obey(std::stop_token stop) { task_stop = std::move(stop); }
bool Engine::is_stopped() { return task_stop.stop_requested(); }

void Engine::nudge() const { ::eventfd_write(bell_.get(), 1); }

void Engine::settle() {
  exchange_.settle();
  for (Sleeper& sleeper : sleepers_) {
    if (sleeper.is_over()) sleeper.alarm.notify_one();
  }
  if (is_stand_in_asleep_ && exchange_.needs_arming()) {
    is_stand_in_asleep_ = false;
    nudge();
  }
}

bool Engine::wait_for(Turn& turn, const Condition& is_over, Instant deadline, Stopping stopping) {
  const std::stop_token* const stop =
      stopping == Stopping::throws && task_stop.stop_possible() ? &task_stop : nullptr;
  const auto either = [&] { return is_over() || stop->stop_requested(); };
  const Condition is_over_or_stopped = std::cref(either);
  const Condition& ends = stop != nullptr ? is_over_or_stopped : is_over;
  settle();
  if (!has_spinner_) spin(turn, ends, deadline);
  if (!ends() && os::now() < deadline) sleep(turn, ends, deadline);
  if (is_over()) return true;
  if (stop != nullptr && stop->stop_requested())
    throw Error{ErrorCode::incomplete, "the task was stopped", "let this error end it"};
  return false;
}

void Engine::spin(Turn& turn, const Condition& is_over, Instant deadline) {
  has_spinner_ = true;
  const bool has_deadline = deadline != never;
  Instant start = never;  // A quick answer comes before the clock is ever read.
  bool is_polite = false;
  for (unsigned count = 1; !is_over(); ++count) {
    was_polled_.store(true, std::memory_order_relaxed);
    const bool is_due = are_sockets_due_.load(std::memory_order_relaxed);
    if (is_due) are_sockets_due_ = false;
    if (exchange_.poll(++polls_ % polls_per_socket_check == 0 || is_polite || is_due)) {
      settle();
      if (is_over()) break;
      // A large message is on its way, or others' work is being done.
      start = never;
      is_polite = false;
    }
    if (is_polite || count % polls_per_clock_check == 0 || (has_deadline && count == 1)) {
      const Instant now = os::now();
      start = std::min(start, now);
      if (now >= deadline || now - start > longest_spin) break;
      is_polite = now - start > selfish_spin;
    }
    if (is_polite || contenders_.load(std::memory_order_relaxed) > 0) {
      turn.unlock();
      do std::this_thread::yield();
      while (contenders_.load(std::memory_order_relaxed) > 0);
      turn.lock();
    }
  }
  has_spinner_ = false;
}

void Engine::sleep(Turn& turn, const Condition& is_over, Instant deadline) {
  if (!has_spinner_) {
    was_polled_ = false;
    nudge();
  }
  const auto sleeper = sleepers_.emplace(sleepers_.end(), is_over);
  if (deadline == never) {
    sleeper->alarm.wait(turn, is_over);
  } else {
    sleeper->alarm.wait_until(turn, deadline, is_over);
  }
  sleepers_.erase(sleeper);
}

void Engine::stand_in(const std::stop_token& stop) {
  std::vector<pollfd> descriptors;
  while (!stop.stop_requested()) {
    descriptors = {{bell_.get(), POLLIN, 0}};
    Seconds pause = stand_in_pause;
    // It keeps off the sockets while the program polls, or each message would wake it as well.
    if (was_polled_.exchange(false)) {
      are_sockets_due_ = true;
    } else {
      const Turn turn{*this};
      is_stand_in_asleep_ = false;
      if (exchange_.poll(true)) {
        pause = {};
      } else {
        settle();
        bool may_sleep = true;
        for (const int descriptor : exchange_.arm(may_sleep))
          descriptors.push_back({descriptor, POLLIN, 0});
        // Such as when a peer's queue is full: nothing tells us once it is not.
        pause = may_sleep ? 1h : Seconds{100us};
        is_stand_in_asleep_ = true;
      }
    }
    if (pause > 0s) os::poll_until(descriptors, os::now() + pause);
    eventfd_t rings = 0;
    if (descriptors.front().revents != 0) ::eventfd_read(bell_.get(), &rings);
    while (contenders_ > 0 && pause == 0s) std::this_thread::yield();
  }
}

}  // namespace isobar::runtime

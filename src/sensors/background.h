#pragma once

#include <future>
#include <optional>
#include <thread>

#include "base/units.h"

namespace isobar::sensors {

/// A call that may never return, as on a dead mount. At most one is under way, and nothing waits
/// for it, not even the end of the program. So the work must own all that it uses.
template <class Result>
class Background {
 public:
  bool is_pending() const { return result_.valid(); }
  /// Of the latest call.
  Instant started() const { return started_; }

  template <class Work>
  void start(Instant now, Work work) {
    if (is_pending()) return;
    std::packaged_task<Result()> task{std::move(work)};
    std::future<Result> result = task.get_future();
    std::thread{std::move(task)}.detach();
    result_ = std::move(result);
    started_ = now;
  }

  /// Starts the work unless it was started less than `period` ago.
  template <class Work>
  void repeat(Instant now, Seconds period, Work work) {
    if (now - started_ >= period - jitter) start(now, std::move(work));
  }

  /// The result, once, if it has come. Throws what the work threw.
  std::optional<Result> take(Seconds patience = {}) {
    if (!is_pending() || result_.wait_for(patience) != std::future_status::ready)
      return std::nullopt;
    return result_.get();
  }

 private:
  static constexpr Seconds jitter = 100ms;  // Lest a caller that is a little early miss its turn.

  std::future<Result> result_;
  Instant started_ = Instant::min();
};

}  // namespace isobar::sensors

#pragma once

#include <optional>
#include <vector>

#include "transport/loop.h"

namespace isobar::transport {

/// Tries several ways to one result, so that a dead end costs only its head start.
template <class Result>
class Race {
 public:
  /// It starts once those before it have failed, or the last of them has had `head_start`.
  void add(Seconds head_start, Task<Result> attempt) {
    attempts_.push_back({head_start, std::move(attempt)});
  }

  /// Returns the first result, and drops later ones. If all fail, it throws the most telling Error.
  static Task<Result> run(Loop& loop, Race race) {
    const auto state = std::make_shared<State>();
    for (Attempt& attempt : race.attempts_) {
      co_await state->settle(os::now() + attempt.head_start);
      if (state->winner) break;
      ++state->running;
      loop.spawn(follow(state, std::move(attempt.task)));
    }
    co_await state->settle(never);
    if (std::optional<Result>& winner = state->winner) co_return std::move(*winner);
    throw state->failure.value_or(
        Error{ErrorCode::unreachable, "it has no address", "restart its agent with --listen"});
  }

 private:
  struct Attempt {
    Seconds head_start;
    Task<Result> task;
  };
  struct State {
    std::optional<Result> winner;
    std::optional<Error> failure;
    std::size_t running = 0;
    Event changed;

    Task<> settle(Instant deadline) const {
      while (running > 0 && !winner && os::now() < deadline) co_await changed.wait(deadline);
    }
  };

  static Task<> follow(std::shared_ptr<State> state, Task<Result> attempt) {
    try {
      Result result = co_await std::move(attempt);
      if (!state->winner) state->winner = std::move(result);
    } catch (const Error& error) {
      // An agent that answered and refused says more than an address where nothing did.
      if (!state->failure || error.code() == ErrorCode::refused) state->failure = error;
    }
    --state->running;
    state->changed.notify();
  }

  std::vector<Attempt> attempts_;
};

}  // namespace isobar::transport

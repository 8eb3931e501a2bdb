#pragma once

#include <vector>

#include "base/random.h"
#include "leases/lease_table.h"

namespace isobar::leases {

/// The holder's side of a set of leases. It asks all arbiters in rounds. Unless all agree, it gives
/// back what it got, so that two holders never wait for each other, and asks again after a pause.
class Turn {
 public:
  Turn(std::size_t arbiters, WallTime now, Seed seed);

  Rank rank() const { return rank_; }

  /// Starts a round, and returns how long to ask for if the load is to last `length`.
  Seconds ask(Seconds length, Instant now);
  /// In this round. An arbiter that does not answer has refused.
  void on_granted(std::size_t arbiter) { answers_[arbiter] = Answer::granted; }
  /// It is not waited for again. The link's other arbiter stands in.
  void on_gone(std::size_t arbiter) { answers_[arbiter] = Answer::gone; }
  /// False if what was granted has to be given back.
  [[nodiscard]] bool end_round();
  Seconds pause() { return Seconds{random_.between(0.03, 0.15)}; }

  /// Whether a load that ends then is within the leases.
  bool covers(Instant end) const { return end <= safe_until_; }

 private:
  enum class Answer : std::uint8_t { none, granted, gone };

  Random random_;
  Rank rank_;
  std::vector<Answer> answers_;
  Instant asked_until_;
  Instant safe_until_ = Instant::min();
};

}  // namespace isobar::leases

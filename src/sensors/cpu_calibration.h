#pragma once

#include <deque>

#include "sensors/cpu_share.h"

namespace isobar::sensors {

/// What the model made of one moment.
struct CpuSituation {
  Rivals rivals;
  CpuShare share;
  bool is_crowded = false;

  bool resembles(const CpuSituation& other) const;
  /// Whether a trial with that result leaves the model standing.
  bool explains(double measured) const;
};

/// Decides when to try what a new process really gets, and corrects the model by the results.
/// A result holds for the situation in which it was measured, and a few situations are remembered.
class CpuCalibration {
 public:
  /// Where limits are hidden, even an idle host is tried at once.
  CpuCalibration(Instant now, bool are_limits_visible);

  /// Call it once for each reading, in order.
  bool wants_trial(const CpuSituation& situation, Instant now);
  void on_trial(const CpuSituation& situation, double measured, Instant now);

  CpuShare corrected(const CpuSituation& situation) const;
  /// Whether some trial got less than the model explains.
  bool suspects_limit() const;

 private:
  struct Result {
    CpuSituation situation;
    double factor = 1;
    Instant time;
  };
  const Result* result_for(const CpuSituation& situation) const;

  std::deque<Result> results_;  // Newest first.
  CpuSituation before_;
  Instant calm_trials_from_;
  Instant paid_until_;  // Each trial moves it on, which bounds their rate.
};

}  // namespace isobar::sensors

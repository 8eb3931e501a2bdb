#pragma once

#include <functional>
#include <vector>

#include "mapper/budget.h"
#include "mapper/chart.h"

namespace isobar::mapper {

/// Runs trials on a testbed: fits their length and streams to the paths, repeats those whose
/// answer is not firm, and keeps to the budget.
class Experimenter {
 public:
  Experimenter(Testbed& testbed, Chart& chart, std::vector<Allowance> allowances, bool listens);

  Outcome run(Trial trial);
  /// Once, with no pacing and with just that many streams a flow. The chart learns nothing.
  Outcome run_plainly(const std::vector<Path>& paths, unsigned streams = 1);
  /// The trials must not be able to collide.
  std::vector<Outcome> run_together(const std::vector<Trial>& trials);

  /// Whether listening can still be expected to tell anything.
  bool hears() const { return listens_ && (heard_ > 0 || silent_ < patience); }
  bool has_heard() const { return heard_ > 0; }
  /// It has run so many experiments that the links still missing are not worth more.
  bool is_weary() const;
  std::size_t count() const { return count_; }
  Bytes sent() const { return budget_.sent(); }
  std::function<void()> on_round;

 private:
  static constexpr std::size_t patience =
      6;  // Full links with no queue, before giving up on delay.

  Experiment plan(Trial trial) const;
  std::vector<Observation> observe(std::span<Experiment> experiments);
  Outcome settle(Experiment experiment, Observation observation, bool is_rough, bool had_company);

  Testbed& testbed_;
  Chart& chart_;
  Budget budget_;
  bool listens_;
  std::size_t together_ = 64;
  std::size_t count_ = 0;
  std::size_t heard_ = 0;
  std::size_t silent_ = 0;
};

/// How long to send on a path whose total rate is about `rate`.
Experiment timed_for(Seconds round_trip, Bandwidth rate, unsigned streams = 1);

/// Changes the experiment if its observation calls for another try, and says whether it did.
bool improve(Experiment& experiment, const Observation& observation, Seconds round_trip);

}  // namespace isobar::mapper

#pragma once

#include <cstdint>

#include "base/units.h"

// What a scheduler learns from the tasks that have ended.
namespace isobar::placement {

/// A mean in which old samples fade, and which starts from a guess.
class FadingMean {
 public:
  void add(double sample) {
    sum_ = sum_ * retention + sample;
    weight_ = weight_ * retention + 1;
  }
  bool is_empty() const { return weight_ == 0; }
  /// The guess counts as `trust` samples.
  double blended(double guess, double trust) const {
    return is_empty() ? guess : (sum_ + trust * guess) / (weight_ + trust);
  }

 private:
  static constexpr double retention = 0.9;
  double sum_ = 0;
  double weight_ = 0;
};

/// How many tasks have ended each way.
struct Tally {
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;
};

/// Tells a host that fails everything from a job whose tasks often fail.
class TrackRecord {
 public:
  /// `all` counts every host's tasks, and not yet this one.
  void add(bool has_succeeded, Tally all);
  bool is_failing() const { return streak_ > 0; }
  /// Whether its run of failures is too long for chance, by how the others have fared meanwhile.
  bool is_at_fault(Tally all) const;

 private:
  std::uint64_t successes_ = 0;
  std::uint64_t streak_ = 0;
  Tally before_streak_;
};

}  // namespace isobar::placement

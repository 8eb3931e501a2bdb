#include "sensors/cpu_calibration.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isobar::sensors {
namespace {

constexpr double trial_tolerance = 0.05;
constexpr std::size_t remembered_situations = 6;
constexpr Seconds crowded_trial_life = 1min;
constexpr Seconds calm_trial_life = 30min;
constexpr Seconds limited_trial_life = 5min;  // Of a calm one that the model does not explain.
constexpr Seconds trial_price = 30s;
constexpr Seconds trial_credit = 12 * trial_price;

}  // namespace

bool CpuSituation::resembles(const CpuSituation& other) const {
  const auto is_near = [](double a, double b) { return std::abs(a - b) < 0.5 + 0.1 * a; };
  return is_crowded == other.is_crowded && is_near(rivals.count, other.rivals.count) &&
         is_near(rivals.weight, other.rivals.weight) &&
         std::abs(share.available - other.share.available) < trial_tolerance;
}

bool CpuSituation::explains(double measured) const {
  // Among tasks of one group, only a session of its own gets a process more than the model says,
  // and not every new process has one.
  return measured > share.least - trial_tolerance &&
         (rivals.are_all_in_our_group || measured < share.most + trial_tolerance);
}

CpuCalibration::CpuCalibration(Instant now, bool are_limits_visible)
    : calm_trials_from_{are_limits_visible ? now + calm_trial_life : now}, paid_until_{now} {}

const CpuCalibration::Result* CpuCalibration::result_for(const CpuSituation& situation) const {
  const auto result = std::ranges::find_if(
      results_, [&](const Result& each) { return each.situation.resembles(situation); });
  return result == results_.end() ? nullptr : &*result;
}

bool CpuCalibration::wants_trial(const CpuSituation& situation, Instant now) {
  const bool is_steady = std::exchange(before_, situation).resembles(situation);
  if (!is_steady || paid_until_ - now > trial_credit) return false;
  const Result* const known = result_for(situation);
  if (known == nullptr) return situation.is_crowded || suspects_limit() || now >= calm_trials_from_;
  const Seconds calm_life = known->factor == 1 ? calm_trial_life : limited_trial_life;
  return now - known->time >= (situation.is_crowded ? crowded_trial_life : calm_life);
}

void CpuCalibration::on_trial(const CpuSituation& situation, double measured, Instant now) {
  paid_until_ = std::max(paid_until_, now) + trial_price;
  std::erase_if(results_, [&](const Result& each) { return each.situation.resembles(situation); });
  const double factor =
      situation.explains(measured) ? 1 : measured / std::max(situation.share.available, 1e-3);
  results_.push_front({situation, factor, now});
  if (results_.size() > remembered_situations) results_.pop_back();
}

CpuShare CpuCalibration::corrected(const CpuSituation& situation) const {
  CpuShare share = situation.share;
  if (const Result* const known = result_for(situation)) {
    share.available = std::min(1.0, share.available * known->factor);
    share.current = std::min(1.0, share.current * known->factor);
  }
  return share;
}

bool CpuCalibration::suspects_limit() const {
  return std::ranges::any_of(results_, [](const Result& each) { return each.factor < 1; });
}

}  // namespace isobar::sensors

#include "sensors/cpu_share.h"

#include <algorithm>
#include <cmath>

namespace isobar::sensors {
namespace {

/// Of a process among others of that weight, `companions` of which share its quota.
double share_among(const Contest& contest, double weight, double companions, double quota_left) {
  const double fair = contest.cores / (1 + std::max(0.0, weight));
  const double unlimited = std::min(1.0, std::max(contest.is_throttled ? 0 : contest.idle, fair));
  const double demand = unlimited + std::clamp(companions, 0.0, contest.cores - unlimited);
  const double limited =
      std::min(unlimited, std::max(quota_left, unlimited * contest.quota / demand));
  return limited * (1 - contest.stolen / contest.cores);
}

}  // namespace

CpuShare share_in(const Contest& contest) {
  const Rivals& rivals = contest.rivals;
  const double companions = contest.is_throttled
                                ? std::max(rivals.under_quota, std::ceil(contest.quota))
                                : std::ceil(contest.quota_used);
  const double left = contest.is_throttled ? 0 : contest.quota - contest.quota_used;
  // At worst, every other core has one task fewer than ours; at best, one more.
  const double imbalance = contest.is_crowded() ? contest.cores - 1 : 0;
  return {
      .available = share_among(contest, rivals.weight, companions, left),
      .current = share_among(contest, rivals.weight - 1, companions - 1, left),
      .least = share_among(
          contest,
          rivals.weight + imbalance * std::min(1.0, rivals.weight / std::max(1.0, rivals.count)),
          companions, left),
      .most = share_among(contest, rivals.weight - imbalance, companions, left)};
}

}  // namespace isobar::sensors

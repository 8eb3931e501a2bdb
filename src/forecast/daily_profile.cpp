#include "forecast/daily_profile.h"

#include "forecast/windows.h"

namespace isobar::forecast {
namespace {
constexpr Seconds slot_length = 5min;
constexpr std::int64_t slots_per_day = 288;
}  // namespace

/// The first sample sits mid-slot, so that jitter does not move its successors across an edge.
std::int64_t DailyProfile::slot_of(WallTime time) const {
  return static_cast<std::int64_t>(std::clamp((time - origin_) / slot_length + 0.5, 0.0, 1e15));
}

void DailyProfile::learn(Sample sample) {
  if (open_count_ == 0) origin_ = sample.time;
  if (const std::int64_t now = slot_of(sample.time); now != open_slot_) {
    slots_.resize(slots_per_day);
    Slot& slot = slots_[open_slot_ % slots_per_day];
    const double mean = open_sum_ / static_cast<double>(open_count_);
    slot.value += warming(gain_, ++slot.days) * (mean - slot.value);
    open_slot_ = now;
    open_sum_ = 0;
    open_count_ = 0;
  }
  open_sum_ += sample.value;
  ++open_count_;
}

std::optional<double> DailyProfile::mean(WallTime from, WallTime to) const {
  if (slots_.empty() || slot_of(from) < slots_per_day) return std::nullopt;
  const std::int64_t first = slot_of(from);
  const std::int64_t last = std::min(slot_of(to), first + slots_per_day - 1);
  double sum = 0;
  double count = 0;
  for (std::int64_t index = first; index <= last; ++index) {
    const Slot& slot = slots_[index % slots_per_day];
    sum += slot.value;
    count += slot.days > 0 ? 1 : 0;
  }
  return count > 0 ? std::optional{sum / count} : std::nullopt;
}

}  // namespace isobar::forecast

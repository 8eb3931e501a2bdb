#include "tuning/level_watch.h"

#include <utility>

#include "base/statistics.h"

namespace isobar::tuning {

std::optional<Sensitivity> sensitivity_of(std::string_view figure) {
  constexpr std::size_t half_a_minute = 6;
  if (figure == "bandwidth_bps" || figure == "value") return Sensitivity{};
  if (figure == "rtt_s") return Sensitivity{.least = 1e-3};
  if (figure == "loss" || figure == "loss_back") return Sensitivity{.ratio = 3, .least = 0.01};
  if (figure == "mtu_bytes") return Sensitivity{.ratio = 1.001};
  if (figure == "cpu_available") return Sensitivity{1.5, 0.2, half_a_minute};
  if (figure == "memory_free_bytes" || figure == "disk_free_bytes")
    return Sensitivity{2, 100e6, half_a_minute};
  if (figure == "network_errors_per_s") return Sensitivity{10, 1, half_a_minute};
  return std::nullopt;
}

std::optional<LevelWatch::Change> LevelWatch::add(double value) {
  constexpr std::size_t samples_in_level = 9;
  const double level = level_.empty() ? value : median(level_);
  const double low = std::min(std::abs(value), std::abs(level));
  if (std::abs(value - level) <= std::max(sensitivity_.least, (sensitivity_.ratio - 1) * low)) {
    strays_.clear();
    if (level_.size() < samples_in_level) level_.push_back(value);
    return std::nullopt;
  }
  if (!strays_.empty() && (strays_.back() > level) != (value > level)) strays_.clear();
  strays_.push_back(value);
  if (strays_.size() < sensitivity_.samples) return std::nullopt;
  // The first may have been taken halfway through the change.
  if (strays_.size() > 1) strays_.erase(strays_.begin());
  level_ = std::exchange(strays_, {});
  return Change{level, median(level_)};
}

}  // namespace isobar::tuning

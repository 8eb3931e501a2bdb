#include "tuning/records.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace isobar::tuning {

std::optional<double> figure(const Figures& figures, const std::string& name) {
  const auto found = figures.find(name);
  return found == figures.end() ? std::nullopt : std::optional{found->second};
}

std::string_view to_string(Limit limit) {
  constexpr auto names = std::to_array<std::string_view>(
      {"link", "window", "loss", "mtu", "cpu", "disk", "congestion"});
  return names.at(static_cast<std::size_t>(limit));
}

double Finding::severity() const {
  if (remedies.empty()) return 0;
  Bandwidth best = tuned;
  for (const Remedy& remedy : remedies) best = std::max(best, remedy.predicted.value_or(best));
  constexpr double least = 0.05;
  return best > plain ? std::max(least, 1 - plain / best) : least;
}

std::string percent(double fraction) {
  return fraction >= 0.1 ? fmt::format("{:.0f}%", 100 * fraction)
                         : fmt::format("{:.2g}%", 100 * fraction);
}

}  // namespace isobar::tuning

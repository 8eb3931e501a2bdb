#include "tuning/pings.h"

#include <algorithm>

#include "base/statistics.h"

namespace isobar::tuning {
namespace {

double overtaken_share(std::span<const EchoedPing> arrivals, std::uint32_t EchoedPing::* order) {
  std::uint32_t highest = 0;
  double overtaken = 0;
  for (const EchoedPing& ping : arrivals) {
    if (ping.*order < highest) ++overtaken;
    highest = std::max(highest, ping.*order);
  }
  return overtaken / static_cast<double>(arrivals.size());
}

Seconds jitter_of(const std::vector<Seconds>& delays) {
  Seconds total{};
  for (std::size_t i = 1; i < delays.size(); ++i) total += abs(delays[i] - delays[i - 1]);
  return total / std::max(1.0, static_cast<double>(delays.size()) - 1);
}

}  // namespace

PingSummary summarise(std::uint32_t sent, std::span<const EchoedPing> echoes,
                      std::optional<Seconds> clock_error) {
  PingSummary summary{.count = sent};
  if (echoes.empty()) {
    summary.there.loss = 1;
    return summary;
  }
  summary.back.reordering = overtaken_share(echoes, &EchoedPing::seen);
  std::vector<EchoedPing> pings{echoes.begin(), echoes.end()};
  std::ranges::sort(pings, {}, &EchoedPing::seen);
  summary.there.reordering = overtaken_share(pings, &EchoedPing::number);

  // Only between the first and the last echo can a loss be put down to one direction.
  const auto [first, last] = std::ranges::minmax(pings, {}, &EchoedPing::number);
  const double arrived = pings.back().seen - pings.front().seen + 1.0;
  summary.there.loss = std::max(0.0, 1 - arrived / (last.number - first.number + 1.0));
  summary.back.loss = std::max(0.0, 1 - static_cast<double>(pings.size()) / arrived);

  std::vector<Seconds> there;
  std::vector<Seconds> back;
  std::vector<Seconds> both;
  for (const EchoedPing& ping : pings) {
    there.push_back(ping.there);
    back.push_back(ping.back);
    both.push_back(std::max<Seconds>(ping.there + ping.back, 1us));
  }
  summary.round_trip = std::ranges::min(both);
  summary.median_round_trip = median(both);
  summary.there.jitter = jitter_of(there);
  summary.back.jitter = jitter_of(back);
  const Seconds least = std::ranges::min(there);
  summary.queue = median(there) - least;
  summary.swell = quantile(there, 0.9) - quantile(there, 0.1);

  Seconds low{};
  Seconds high = summary.round_trip;
  // Clocks that put the delay outside the round trip are worse than they claim.
  if (clock_error && least + *clock_error >= low && least - *clock_error <= high) {
    low = std::max(low, least - *clock_error);
    high = std::min(high, least + *clock_error);
  }
  summary.there.delay = (low + high) / 2;
  summary.back.delay = summary.round_trip - summary.there.delay;
  summary.uncertainty = (high - low) / 2;
  return summary;
}

}  // namespace isobar::tuning

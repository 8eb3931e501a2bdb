#include "mapper/delay_oracle.h"

#include <algorithm>

#include "base/statistics.h"

namespace isobar::mapper {

DelayOracle::DelayOracle(Workbench bench, const Outcome& filler) : Oracle{filler}, bench_{bench} {
  record(filler);
}

void DelayOracle::record(const Outcome& outcome) {
  const auto queue = outcome.queue();
  if (!queue) return;
  for (const auto& [path, rise] : outcome.rises) {
    if (const auto waited = outcome.waited(path, *queue)) answers_.try_emplace(path, *waited);
  }
  // Each fill measures the link too, and the middle one stands.
  if (!outcome.is_steady) return;
  const auto total = [&](const Outcome& fill) {
    const auto waiting = std::ranges::count_if(
        fill.rises, [&](const auto& rise) { return crosses(rise.first).value_or(false); });
    return sum(fill.rates) + fill.listener_load * static_cast<double>(waiting);
  };
  fills_.push_back(outcome);
  std::ranges::sort(fills_, {}, total);
  filler_ = fills_[fills_.size() / 2];
}

void DelayOracle::ask(const std::vector<Path>& paths) {
  constexpr int attempts = 2;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Trial trial{filler_.flows, unanswered(paths)};
    if (trial.listeners.empty()) return;
    for (const Flow& flow : trial.flows) trial.listeners.push_back(flow.path);
    record(bench_.experimenter.run(std::move(trial)));
  }
}

}  // namespace isobar::mapper

#include "mapper/delay_oracle.h"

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
  // Listeners blur the rate, so the measurement with the fewest stands.
  if (outcome.rises.size() < filler_.rises.size()) filler_ = outcome;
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

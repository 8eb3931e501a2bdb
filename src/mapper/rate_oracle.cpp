#include "mapper/rate_oracle.h"

#include <algorithm>

#include "base/statistics.h"
#include "mapper/load.h"

namespace isobar::mapper {
namespace {

constexpr double noise = 0.05;  // Of a sum of rates.
constexpr std::size_t largest_group = 64;
constexpr std::size_t spare_flows = 2;
constexpr std::size_t tries_per_end = 4;
constexpr std::size_t widest_filler = 8;  // Among more flows, a probe gets too little to be seen.

}  // namespace

RateOracle::RateOracle(Workbench bench, const Outcome& filler) : Oracle{filler}, bench_{bench} {
  filler_.rises.clear();
  for (const Flow& flow : filler.flows) answers_[flow.path] = true;
  diversify();
}

Bandwidth RateOracle::capacity() const { return sum(filler_.rates); }

Outcome RateOracle::run_with(const std::vector<Path>& probes) {
  std::vector<Path> paths = filler_.paths();
  paths.insert(paths.end(), probes.begin(), probes.end());
  return bench_.experimenter.run({unpaced(paths)});
}

// The filler may be filling a second link too, or be easy to squeeze on one. Flows with other
// ends that leave the sum as it is remove both risks.
void RateOracle::diversify() {
  const Path seed = filler_.flows.front().path;
  for (const bool keep_source : {true, false}) {
    const std::size_t goal = filler_.flows.size() + spare_flows;
    HostSet others = bench_.chart.hosts();
    for (const Path path : filler_.paths()) others = others - HostSet{path.from, path.to};
    for (const HostIndex host : bench_.random.sample(others.list(), tries_per_end)) {
      if (filler_.flows.size() == goal) break;
      const Path partner = bench_.random.pick(filler_.paths());
      const Path path = keep_source ? Path{seed.from, host} : Path{host, partner.to};
      Load load{bench_.chart};
      for (std::size_t i = 0; i < filler_.flows.size(); ++i)
        load.add(filler_.flows[i].path, filler_.rates[i]);
      // With no room on known links, the sum would stay whether the path crosses or not.
      if (load.room_for(path) < capacity() * (2 * noise)) continue;
      Outcome outcome = run_with({path});
      if (sum(outcome.rates) > capacity() * (1 + noise)) continue;
      answers_[path] = true;
      filler_ = std::move(outcome);
    }
  }
}

bool RateOracle::may_adopt() const { return filler_.flows.size() < widest_filler; }

// Where links in a row are equally wide, the filler fills them all, and paths over any would seem
// to cross. Once a flow over just one has joined it, only that one is full.
void RateOracle::adopt(const Outcome& outcome) {
  const Path newcomer = outcome.flows.back().path;
  const std::vector<Path> old = filler_.paths();
  const bool has_new_end = std::ranges::count(old, newcomer.from, &Path::from) == 0 ||
                           std::ranges::count(old, newcomer.to, &Path::to) == 0;
  if (may_adopt() && has_new_end && sum(outcome.rates) <= capacity() * (1 + noise))
    filler_ = outcome;
}

std::vector<Path> RateOracle::test(const std::vector<Path>& probes) {
  const Outcome outcome = run_with(probes);
  const auto first_probe =
      outcome.rates.begin() + static_cast<std::ptrdiff_t>(filler_.flows.size());
  const std::vector<Bandwidth> rates(first_probe, outcome.rates.end());
  const Bandwidth taken = capacity() - sum(std::vector(outcome.rates.begin(), first_probe));
  const Bandwidth margin = capacity() * noise;
  if (probes.size() == 1) {
    const bool took = taken > rates.front() * 0.5 && rates.front() < taken + margin * 2;
    // If a known link that the filler needs ran full, the probe may have taken its share there.
    if (!took || !bench_.chart.unexplained(outcome).empty()) answers_[probes.front()] = took;
    if (crosses(probes.front()) == true) adopt(outcome);
    return {};
  }
  // A probe that got more than the filler lost cannot be on the link.
  std::vector<std::size_t> open;
  Bandwidth open_total;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    if (rates[i] > taken + margin) {
      answers_[probes[i]] = false;
    } else {
      open.push_back(i);
      open_total += rates[i];
    }
  }
  const bool all_needed = open_total < taken + margin && open_total > taken - margin;
  std::vector<Path> left;
  for (const std::size_t i : open) {
    if (all_needed && rates[i] > margin * 3 && !may_adopt()) {
      answers_[probes[i]] = true;
    } else {
      left.push_back(probes[i]);
    }
  }
  return left;
}

void RateOracle::resolve(const std::vector<Path>& probes) {
  if (probes.empty()) return;
  const std::vector<Path> left = test(probes);
  if (left.size() < probes.size()) return resolve(left);
  const auto middle = left.begin() + static_cast<std::ptrdiff_t>(left.size() / 2);
  resolve({left.begin(), middle});
  resolve({middle, left.end()});
}

// Probes go together only as far as known links leave each a rate that can be told from noise.
std::vector<Path> RateOracle::next_group(std::deque<Path>& waiting) const {
  Load load{bench_.chart};
  for (std::size_t i = 0; i < filler_.flows.size(); ++i)
    load.add(filler_.flows[i].path, filler_.rates[i]);
  const Bandwidth visible = capacity() * (4 * noise);
  std::vector<Path> group;
  for (std::size_t looks = std::min(waiting.size(), 4 * group_size_);
       looks > 0 && group.size() < group_size_; --looks) {
    const Path path = waiting.front();
    waiting.pop_front();
    const Bandwidth wanted = std::min(visible, bench_.chart.router().rate(path) * 0.9);
    if (group.empty() || load.room_for(path) >= wanted) {
      load.add(path, wanted);
      group.push_back(path);
    } else {
      waiting.push_back(path);
    }
  }
  return group;
}

void RateOracle::ask(const std::vector<Path>& paths) {
  const std::vector<Path> open = unanswered(paths);
  std::deque<Path> waiting(open.begin(), open.end());
  while (!waiting.empty()) {
    const std::vector<Path> group = next_group(waiting);
    const std::size_t before = bench_.experimenter.count();
    resolve(group);
    const std::size_t used = bench_.experimenter.count() - before;
    group_size_ = used <= 2 ? std::min(largest_group, 2 * group.size() + 1)
                            : std::max<std::size_t>(2, group.size() / 2);
  }
}

}  // namespace isobar::mapper

#include "mapper/habits.h"

#include <algorithm>
#include <cmath>

#include "mapper/load.h"
#include "network/fair_sharing.h"

namespace isobar::mapper {
namespace {

using network::Habits;

constexpr Bytes least_window{2'000'000};  // Linux allows more by default.
constexpr std::size_t window_tests = 3;
constexpr std::size_t contest_count = 24;
constexpr std::size_t hosts_in_contest = 5;
constexpr std::size_t flows_in_contest = 6;
constexpr double largest_miss = 0.3;  // A flow that is further off met a link that is not charted.
constexpr double regular = 0.1;       // The mean miss, above which shares are taken for chance.

/// Tries one stream on the paths that hold the most bytes.
Bytes find_window(Workbench bench) {
  constexpr std::size_t candidates = 4096;
  const Chart& chart = bench.chart;
  const auto in_flight = [&](Path path) {
    const Bandwidth rate = chart.router().rate(path);
    return rate.is_limited() ? rate * chart.map().round_trip(path) : Bytes{};
  };
  std::vector<Path> paths =
      sample_paths({{{chart.hosts(), chart.hosts()}}}, candidates, bench.random);
  std::ranges::stable_sort(paths, std::greater{}, in_flight);
  paths.resize(std::min(paths.size(), window_tests));
  Bytes window;
  for (const Path path : paths) {
    if (in_flight(path) < least_window) break;
    const Outcome outcome = bench.experimenter.run_plainly({path});
    if (!outcome.wants_streams || !outcome.is_steady) return window;
    window = std::max(window, outcome.rates.front() * chart.map().round_trip(path));
  }
  return window >= least_window ? window : Bytes{};
}

/// A limit on each stream looks like a link that is one path's own.
void find_stream_limits(Workbench bench) {
  constexpr unsigned streams = 2;
  Chart& chart = bench.chart;
  for (network::LinkIndex link = 0; link < chart.map().links.size(); ++link) {
    const network::Link& known = chart.map().links[link];
    const std::vector<Path> paths = sample_paths(known.paths, 3, bench.random);
    if (known.is_processor || paths.empty() || (paths.size() > 2 && chart.hosts().size() > 4))
      continue;
    if (chart.router().narrowest(paths.front()) != link) continue;
    const Outcome outcome = bench.experimenter.run_plainly({paths.front()}, streams);
    if (outcome.is_steady && outcome.rates.front() > known.capacity * (0.9 * streams))
      chart.edit().links[link].is_per_stream = true;
  }
}

/// Flows among a few hosts, so that they meet.
std::vector<Outcome> hold_contests(Workbench bench) {
  std::vector<Outcome> contests;
  for (std::size_t contest = 0; contest < contest_count; ++contest) {
    const std::vector<HostIndex> hosts =
        bench.random.sample(bench.chart.hosts().list(), hosts_in_contest);
    std::vector<Path> paths;
    for (std::size_t flow = 0; flow < flows_in_contest; ++flow) {
      const std::vector<HostIndex> ends = bench.random.sample(hosts, 2);
      if (bench.chart.router().narrowest({ends[0], ends[1]})) paths.push_back({ends[0], ends[1]});
    }
    if (paths.empty()) continue;
    Outcome outcome = bench.experimenter.run_plainly(paths);
    if (outcome.busy_host) return {};
    contests.push_back(std::move(outcome));
  }
  return contests;
}

/// The mean of the flows' misses, as logarithms.
double mean_miss(const Chart& chart, const Habits& habits, const std::vector<Outcome>& contests) {
  double total = 0;
  double count = 0;
  for (const Outcome& contest : contests) {
    std::vector<network::Demand> demands;
    for (const Flow& flow : contest.flows)
      demands.push_back(demand_of(chart.map(), chart.router(), habits, flow.path, flow.pace));
    network::FairSharing sharing{chart.map().links, demands};
    for (std::size_t flow = 0; const network::Share& share : sharing.solve()) {
      total += std::min(largest_miss, std::abs(std::log(contest.rates[flow++] / share.rate)));
      ++count;
    }
  }
  return total / count;
}

/// Searches one habit at a time, and keeps even shares unless the best does far better.
Habits fit_habits(const Chart& chart, const std::vector<Outcome>& contests) {
  const Habits even = chart.map().habits;
  const double even_miss = mean_miss(chart, even, contests);
  Habits best = even;
  double least_miss = even_miss;
  const auto consider = [&](const Habits& habits) {
    const double miss = mean_miss(chart, habits, contests);
    if (miss < least_miss * 0.98) std::tie(best, least_miss) = std::pair{habits, miss};
  };
  for (const double acknowledgements : {0.0, 0.025, 0.05}) {
    Habits habits{.acknowledgements = acknowledgements, .window = even.window};
    consider(habits);
    habits.favours_short_paths = true;
    for (const std::uint64_t queue : {0, 10'000, 20'000, 30'000, 40'000, 50'000, 70'000, 150'000}) {
      habits.queue = {queue};
      for (const double delay_ms : {0.0, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0, 10.0}) {
        habits.added_delay = delay_ms * 1ms;
        consider(habits);
      }
    }
  }
  return least_miss < regular && least_miss < 0.7 * even_miss ? best : even;
}

}  // namespace

void learn_habits(Workbench bench) try {
  bench.chart.edit().habits = {.window = find_window(bench)};
  // Where flows meet in one queue, their shares over a short time are mostly chance.
  if (bench.experimenter.has_heard()) return;
  find_stream_limits(bench);
  const std::vector<Outcome> contests = hold_contests(bench);
  if (contests.empty()) return;
  const Habits habits = fit_habits(bench.chart, contests);
  bench.chart.edit().habits = habits;
} catch (const BudgetSpent&) {
  bench.chart.edit().remarks.emplace_back(
      "the budget left nothing for finding how flows share links");
}

}  // namespace isobar::mapper

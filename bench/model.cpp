// The mapper and `cost` on modelled networks, at sizes that no lab on one machine can reach.
// Usage: bench_model [FIRST_SEED [shapes|scale]]
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include <fmt/format.h>

#include "base/statistics.h"
#include "base/text.h"
#include "support/model_testbed.h"

namespace isobar::test {
namespace {

struct Run {
  mapper::SurveyResult survey;
  Accuracy accuracy;
  Seconds elapsed;
};

Run survey_once(Shape shape, std::size_t hosts, std::size_t sites, bool has_queues, Seed seed) {
  Random random{seed};
  const TrueNetwork network = random_network(shape, hosts, sites, random);
  ModelTestbed testbed{network, seed};
  if (!has_queues) testbed.queue = {};
  mapper::SurveyResult result = mapper::survey(testbed, testbed.plan());
  const Accuracy accuracy = judge(result.map, network, random);
  return {std::move(result), accuracy, testbed.elapsed};
}

void compare_shapes(std::uint64_t first_seed) {
  constexpr std::uint64_t networks = 40;
  fmt::print(
      "20 hosts, {} networks each: medians, and networks whose p95 error passes 5% (paths) or 10% "
      "(finish)\n",
      networks);
  constexpr auto names =
      std::to_array({"star", "wide star", "deep tree", "ring", "mesh", "half duplex"});
  for (const bool has_queues : {true, false}) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      const auto shape = static_cast<Shape>(index);
      const std::size_t sites = shape == Shape::ring ? 5 : (shape == Shape::deep_tree ? 6 : 4);
      std::vector<std::size_t> experiments;
      std::vector<Seconds> times;
      std::vector<Bytes> bytes;
      std::vector<std::uint64_t> misses;
      for (std::uint64_t seed = first_seed; seed < first_seed + networks; ++seed) {
        const Run run = survey_once(shape, 20, sites, has_queues, {seed});
        experiments.push_back(run.survey.totals.experiments);
        times.push_back(run.elapsed);
        bytes.push_back(run.survey.totals.sent);
        if (run.accuracy.path_error > 0.05 || run.accuracy.finish_error > 0.1)
          misses.push_back(seed);
      }
      fmt::print("  {:5} {:11} {:5} experiments  {:>8}  {:>8}  {} missed [{}]\n",
                 has_queues ? "delay" : "rates", names[index], median(experiments),
                 to_string(median(times)), to_string(median(bytes)), misses.size(),
                 fmt::join(misses, " "));
    }
  }
}

void time_cost(const network::Map& map, Random& random) {
  std::vector<Seconds> times;
  for (int trial = 0; trial < 21; ++trial) {
    std::vector<network::Transfer> transfers;
    while (transfers.size() < 1000)
      std::ranges::copy(random_transfers(map.hosts.size(), random), std::back_inserter(transfers));
    transfers.resize(1000);
    const auto start = std::chrono::steady_clock::now();
    network::predict(map, transfers);
    times.emplace_back(std::chrono::steady_clock::now() - start);
  }
  fmt::print("  cost of 1,000 flows on that map: median {}, worst {}\n", to_string(median(times)),
             to_string(std::ranges::max(times)));
}

void scale_up(std::uint64_t seed) {
  constexpr std::size_t most_hosts_by_rates = 300;  // Beyond this, one run takes minutes.
  fmt::print("Trees of sites of 10 hosts, three branches to a router\n");
  for (const bool has_queues : {true, false}) {
    for (const std::size_t hosts : {30, 100, 300, 1000}) {
      if (!has_queues && hosts > most_hosts_by_rates) continue;
      const Run run = survey_once(Shape::deep_tree, hosts, hosts / 10, has_queues, {seed});
      const auto count = static_cast<double>(hosts);
      fmt::print(
          "  {:5} {:4} hosts {:6} experiments = {:.2f} N log2 N  {:>9}  p95 error: paths {:.1f}%, "
          "finish {:.1f}%\n",
          has_queues ? "delay" : "rates", hosts, run.survey.totals.experiments,
          static_cast<double>(run.survey.totals.experiments) / (count * std::log2(count)),
          to_string(run.elapsed), 100 * run.accuracy.path_error, 100 * run.accuracy.finish_error);
      Random random{{seed}};
      if (hosts == 1000 && has_queues) time_cost(run.survey.map, random);
    }
  }
}

}  // namespace
}  // namespace isobar::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a crash is report enough.
  const std::uint64_t seed =
      isobar::parse_number<std::uint64_t>(argc > 1 ? argv[1] : "").value_or(1);
  const std::string_view only = argc > 2 ? argv[2] : "";
  if (only != "scale") isobar::test::compare_shapes(seed);
  if (only != "shapes") isobar::test::scale_up(seed);
}

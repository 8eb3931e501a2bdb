// Every other host has a copy of a file. This fetches it to the first host from the one that should
// deliver it soonest. The grid needs a map, from `isobar survey`.
#include <algorithm>
#include <iostream>

#include <isobar/grid.h>

using namespace isobar;

int main() try {
  const Grid grid;
  const Bytes size{500'000};
  const std::string here = grid.hosts({.where = "state == alive"}).front().name;
  const Hosts holders{.where = "state == alive and name != " + here};

  std::vector<std::pair<Seconds, RunResult>> replicas;
  const std::string make = "f=$(mktemp) && head -c 500000 /dev/urandom >$f && printf %s $f";
  for (const RunResult& made : grid.run({{"sh", "-c", make}, holders, true})) {
    // One at a time: flows that are priced together compete with each other.
    replicas.emplace_back(grid.cost({{made.host, here, size}}).front().duration, made);
    std::cout << made.host << " would take " << to_string(replicas.back().first) << '\n';
  }
  const RunResult& best = std::ranges::min_element(replicas, {}, [](const auto& replica) {
                            return replica.first;
                          })->second;
  const std::string copy = best.output + ".copy";
  const CopySummary done = grid.copy({{best.output}, copy, best.host, Hosts{here}});
  std::cout << "from " << best.host << " it took " << to_string(done.duration) << '\n';

  for (const auto& [time, made] : replicas) grid.run({{"rm", made.output}, {made.host}});
  return grid.run({{"rm", copy}, {here}}).front().has_succeeded() ? 0 : 1;
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Heat spreads along a ring. Each operon owns a stretch of it, and a gather shows them as one.
#include <cmath>
#include <iostream>
#include <numbers>
#include <numeric>

#include <isobar/runtime.h>

using namespace isobar::runtime;

constexpr std::size_t cells = 16;  // For each operon.
constexpr int steps = 20;

int main() try {
  Context context;
  if (!context.has_family()) {
    Operons{context, {.count = 3}}.wait();
    return 0;
  }
  Team team{context};
  const Block block{context, {cells * sizeof(double)}};
  const Gather ring{context, team.collect(block.address())};
  const std::span<double> own = block.as_row<double>();
  const std::size_t first = team.rank() * cells;
  const std::size_t length = team.size() * cells;
  const double angle = 2 * std::numbers::pi / length;
  for (std::size_t i = 0; i < cells; ++i) own[i] = std::sin(angle * (first + i));

  for (int step = 0; step < steps; ++step) {
    team.barrier();
    std::vector<double> old{ring.at<double>((first + length - 1) % length)};
    old.insert(old.end(), own.begin(), own.end());
    old.push_back(ring.at<double>((first + cells) % length));
    team.barrier();
    for (std::size_t i = 0; i < cells; ++i) own[i] = (old[i] + 2 * old[i + 1] + old[i + 2]) / 4;
  }

  // A sine keeps its shape, and fades by a known factor at each step.
  const double energy = team.reduce(std::inner_product(own.begin(), own.end(), own.begin(), 0.0));
  const double expected = length / 2.0 * std::pow((1 + std::cos(angle)) / 2, 2 * steps);
  if (team.rank() == 0) std::cout << "energy " << energy << ", expected " << expected << '\n';
  return std::abs(energy - expected) < 1e-9 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

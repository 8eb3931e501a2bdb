#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

namespace isobar {

struct Seed {
  std::uint64_t value = 0;
};

/// Seeded choices, so that a seed replays a run.
class Random {
 public:
  explicit Random(Seed seed) : engine_{seed.value} {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  double between(double low, double high) {
    return std::uniform_real_distribution{low, high}(engine_);
  }

  template <class T>
  T pick(const std::vector<T>& items) {
    return items[below(items.size())];
  }

  /// Up to `count` of the items, in random order.
  template <class T>
  std::vector<T> sample(std::vector<T> items, std::size_t count) {
    count = std::min(count, items.size());
    for (std::size_t i = 0; i < count; ++i) std::swap(items[i], items[i + below(items.size() - i)]);
    items.resize(count);
    return items;
  }

  template <class T>
  std::vector<T> shuffled(const std::vector<T>& items) {
    return sample(items, items.size());
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace isobar

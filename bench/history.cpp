// Stores a simulated year of samples, one a second, and reports the size. See docs/sensing.md.
// Usage: bench_history FOLDER [SERIES]
#include <fmt/format.h>

#include "base/random.h"
#include "store/store.h"

namespace isobar {
namespace {

constexpr int samples_per_flush = 60;
constexpr int flushes_per_pruning = 10;
constexpr int prunings_per_day = 144;

Bytes fill_year(const os::path& file, int series) {
  Random random{Seed{1}};
  WallTime now{20'000 * 24h};
  const store::Store::Work add_day = [&](store::Tables& tables) {
    for (int flush = 1; flush <= prunings_per_day * flushes_per_pruning; ++flush) {
      forecast::Series samples;
      for (int i = 0; i < samples_per_flush; ++i)
        samples.push_back({now += 1s, random.between(0, 1)});
      for (int i = 0; i < series; ++i)
        tables.history().add(fmt::format("net/eth{}/received_bps", i), samples);
      if (flush % flushes_per_pruning == 0) tables.history().prune();
    }
  };
  {
    store::Store store{file};
    for (int day = 0; day < 400; ++day) store.call(add_day);
  }
  return {std::filesystem::file_size(file)};
}

}  // namespace
}  // namespace isobar

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument{"usage: bench_history FOLDER [SERIES]"};
  const int series = argc > 2 ? std::stoi(argv[2]) : 8;
  const isobar::os::path file = isobar::os::path{argv[1]} / "bench_history.db";
  const isobar::Bytes size = isobar::fill_year(file, series);
  std::filesystem::remove(file);
  fmt::print("400 days of {} series: {}, or {} each; the stated bound is {}\n", series,
             to_string(size), to_string(isobar::Bytes{size.count / series}),
             to_string(isobar::store::History::most_per_series));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

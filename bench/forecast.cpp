// Scores the default forecaster against NWS's on a folder of families of series, and times it.
// Usage: bench_forecast FOLDER, which holds FAMILY/NAME.csv. See docs/forecasting.md.
#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "base/statistics.h"
#include "forecast/backtest.h"
#include "formats/series_file.h"
#include "os/files.h"
#include "os/processor_time.h"

namespace isobar {
namespace {

using forecast::Method;
using forecast::Series;
using Families = std::map<std::string, std::vector<Series>>;

constexpr std::size_t unscored_trials = 28;  // The first trial is of the second sample.
constexpr std::array<std::size_t, 3> horizons{1, 10, 100};

Families read_families(const os::path& folder) {
  Families families;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    if (entry.path().extension() != ".csv") continue;
    const std::string text = os::read_file(entry.path(), formats::largest_series_file);
    for (formats::NamedSeries& series : formats::read_series(text).series)
      families[entry.path().parent_path().filename()].push_back(std::move(series.samples));
  }
  return families;
}

forecast::TrackRecord scored(const Series& series, std::size_t horizon, Method method) {
  const std::vector<forecast::Trial> trials = forecast::backtest(series, horizon, method).trials;
  return forecast::record_of(std::span{trials}.subspan(std::min(unscored_trials, trials.size())));
}

/// The geometric mean of error ratios, and the plain mean of coverages.
class Score {
 public:
  void add(double ratio, double coverage) {
    logarithms_.push_back(std::log(ratio));
    coverages_.push_back(coverage);
  }
  double ratio() const { return std::exp(sum(logarithms_) / logarithms_.size()); }
  double coverage() const { return sum(coverages_) / coverages_.size(); }
  std::string text() const { return fmt::format("{:>10.3f} {:>6.1f}%", ratio(), 100 * coverage()); }

 private:
  std::vector<double> logarithms_;
  std::vector<double> coverages_;
};

Score score_of(const std::vector<Series>& family, std::size_t horizon) {
  Score score;
  for (const Series& series : family) {
    const forecast::TrackRecord ours = scored(series, horizon, Method::blend);
    const double theirs = scored(series, horizon, Method::nws).mean_error;
    if (theirs > 0 && ours.mean_error > 0) score.add(ours.mean_error / theirs, ours.coverage);
  }
  return score;
}

void print_scores(const Families& families) {
  fmt::print("{:<24}", "Error / NWS's, coverage");
  for (const std::size_t horizon : horizons)
    fmt::print("{:>18}", fmt::format("mean of {}", horizon));
  std::map<std::size_t, Score> overall;
  for (const auto& [name, family] : families) {
    fmt::print("\n{:<24}", fmt::format("{} ({})", name, family.size()));
    for (const std::size_t horizon : horizons) {
      const Score score = score_of(family, horizon);
      if (score.ratio() > 0) overall[horizon].add(score.ratio(), score.coverage());
      fmt::print("{}", score.text());
    }
  }
  fmt::print("\n{:<24}", "All");
  for (const auto& [horizon, score] : overall) fmt::print("{}", score.text());
  fmt::print("\n");
}

double samples_per_second(const Families& families, std::size_t horizon) {
  const Seconds start = os::thread_processor_time();
  std::size_t samples = 0;
  for (const auto& [name, family] : families) {
    for (const Series& series : family)
      samples += forecast::backtest(series, horizon).trials.size() + horizon;
  }
  return static_cast<double>(samples) / (os::thread_processor_time() - start).count();
}

}  // namespace
}  // namespace isobar

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument{"usage: bench_forecast FOLDER"};
  const isobar::Families families = isobar::read_families(argv[1]);
  isobar::print_scores(families);
  fmt::print("{:<24}", "Samples a second");
  for (const std::size_t horizon : isobar::horizons) {
    std::vector<double> rates;
    for (int round = 0; round < 5; ++round)
      rates.push_back(isobar::samples_per_second(families, horizon));
    fmt::print("{:>18.0f}", isobar::median(rates));
  }
  fmt::print("\n");
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

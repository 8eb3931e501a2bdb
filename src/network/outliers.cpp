#include "network/outliers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/statistics.h"
#include "network/layout.h"
#include "network/router.h"

namespace isobar::network {
namespace {

constexpr double outlier_ratio = 0.55;

std::string in_words(double fraction) {
  constexpr auto parts = std::to_array<std::string_view>(
      {"half", "a third", "a quarter", "a fifth", "a sixth", "a seventh", "an eighth", "a ninth", "a tenth"});
  const double times = 1 / fraction;
  const auto whole = static_cast<std::size_t>(std::lround(times));
  if (whole - 2 < parts.size() && std::abs(times / static_cast<double>(whole) - 1) < 0.1) {
    return std::string{parts[whole - 2]};
  }
  return fmt::format("{:.2g}%", 100 * fraction);
}

/// The best that each host of a site does with any of the others.
std::vector<Bandwidth> best_rates(const Router& router, const std::vector<HostIndex>& site, bool sending) {
  std::vector<Bandwidth> best(site.size());
  for (std::size_t i = 0; i < site.size(); ++i) {
    for (const HostIndex other : site) {
      if (other == site[i]) continue;
      const Bandwidth rate = router.rate(sending ? Path{site[i], other} : Path{other, site[i]});
      if (rate.is_limited()) best[i] = std::max(best[i], rate);
    }
  }
  return best;
}

}  // namespace

std::vector<std::string> find_outliers(const Map& map) {
  const Router router{map};
  std::vector<std::string> sentences;
  for (const Group& site : sites_of(map)) {
    const std::vector<HostIndex> hosts = site.hosts.list();
    for (const bool sending : {true, false}) {
      const std::vector<Bandwidth> rates = best_rates(router, hosts, sending);
      const Bandwidth usual = median(rates);
      for (std::size_t i = 0; i < hosts.size(); ++i) {
        if (rates[i] == Bandwidth{} || rates[i] > usual * outlier_ratio) continue;
        sentences.push_back(fmt::format("{} {} at {} of its neighbours' rate ({} against {})",
                                        map.hosts[hosts[i]].name, sending ? "sends" : "receives",
                                        in_words(rates[i] / usual), to_string(rates[i]), to_string(usual)));
      }
    }
  }
  return sentences;
}

}  // namespace isobar::network

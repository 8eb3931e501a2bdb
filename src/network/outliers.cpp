#include "network/outliers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/statistics.h"
#include "network/layout.h"

namespace isobar::network {
namespace {

constexpr double outlier_ratio = 0.55;

std::string in_words(double fraction) {
  constexpr auto parts =
      std::to_array<std::string_view>({"half", "a third", "a quarter", "a fifth", "a sixth",
                                       "a seventh", "an eighth", "a ninth", "a tenth"});
  const double times = 1 / fraction;
  const auto whole = static_cast<std::size_t>(std::lround(times));
  if (whole - 2 < parts.size() && std::abs(times / static_cast<double>(whole) - 1) < 0.1) {
    return std::string{parts[whole - 2]};
  }
  return fmt::format("{:.2g}%", 100 * fraction);
}

/// The capacity of each host's own link in one direction; zero where none was observed.
std::vector<Bandwidth> own_rates(const Map& map, Direction direction) {
  std::vector<Bandwidth> rates(map.hosts.size());
  for (const Link& link : map.links) {
    const auto cut = link.paths.as_cut(map.all());
    if (cut && cut->side.size() == 1 &&
        (cut->direction == direction || cut->direction == Direction::both)) {
      rates[cut->side.front()] = link.capacity;
    }
  }
  return rates;
}

}  // namespace

std::vector<std::string> find_outliers(const Map& map) {
  std::vector<std::string> sentences;
  for (const Direction direction : {Direction::out, Direction::in}) {
    const std::vector<Bandwidth> rates = own_rates(map, direction);
    for (const Group& site : sites_of(map)) {
      std::vector<HostIndex> hosts = site.hosts.list();
      std::erase_if(hosts, [&](HostIndex host) { return rates[host] == Bandwidth{}; });
      std::vector<Bandwidth> observed;
      for (const HostIndex host : hosts) observed.push_back(rates[host]);
      for (const HostIndex host : hosts) {
        const Bandwidth usual = median(observed);
        if (rates[host] > usual * outlier_ratio) continue;
        sentences.push_back(
            fmt::format("{} {} at {} of its neighbours' rate ({} against {})", map.hosts[host].name,
                        direction == Direction::out ? "sends" : "receives",
                        in_words(rates[host] / usual), to_string(rates[host]), to_string(usual)));
      }
    }
  }
  return sentences;
}

}  // namespace isobar::network

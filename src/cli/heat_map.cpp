#include "cli/heat_map.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/statistics.h"
#include "cli/terminal.h"
#include "network/layout.h"

namespace isobar::cli {
namespace {

using network::Group;
using network::Link;
using network::Map;

constexpr std::size_t most_hosts_drawn = 24;
constexpr std::size_t longest_heading = 5;  // Longer names are numbered instead.

/// The median over a few of the paths; unlimited if there is none to tell by.
Bandwidth typical_rate(const network::Router& router, const HostSet& from, const HostSet& to) {
  std::vector<Bandwidth> rates;
  for (const HostIndex source : from.list()) {
    const std::vector<HostIndex> others = (to - HostSet{source}).list();
    if (!others.empty())
      rates.push_back(router.rate({source, others[rates.size() % others.size()]}));
  }
  return rates.empty() ? Bandwidth::unlimited() : median(rates);
}

std::vector<Group> hosts_by_site(const Map& map) {
  std::vector<Group> rows;
  for (const Group& site : network::sites_of(map)) {
    for (const HostIndex host : site.hosts.list()) rows.push_back({map.hosts[host].name, {host}});
  }
  return rows;
}

struct Scale {
  Bandwidth slowest;
  Bandwidth fastest;

  bool is_in_gigabits() const { return slowest >= megabits(1000); }

  std::string cell(Bandwidth rate, bool is_inferred) const {
    if (!rate.is_limited()) return ".";
    constexpr std::array green_to_red{119, 155, 191, 227, 221, 215, 209, 203};
    const double heat = std::log(rate / fastest) / std::log(std::min(slowest / fastest, 0.25));
    const int colour =
        green_to_red[std::lround(std::clamp(heat, 0.0, 1.0) * (green_to_red.size() - 1))];
    const double value = rate / megabits(is_in_gigabits() ? 1000 : 1);
    const std::string number =
        fmt::format("{}{:.{}f}", is_inferred ? "~" : "", value, value < 9.95 ? 1 : 0);
    return styled(fmt::format("{:>4}", number), fmt::format("30;48;5;{}", colour));
  }
};

}  // namespace

std::string heat_map(const Map& map) {
  if (map.links.empty()) return "";
  const bool by_host = map.hosts.size() <= most_hosts_drawn;
  const std::vector<Group> rows = by_host ? hosts_by_site(map) : network::sites_of(map);
  const Scale scale{std::ranges::min(map.links, {}, &Link::capacity).capacity,
                    std::ranges::max(map.links, {}, &Link::capacity).capacity};
  const bool is_numbered =
      std::ranges::any_of(rows, [](const Group& row) { return row.name.size() > longest_heading; });

  std::vector<std::string> headings{""};
  for (const Group& column : rows)
    headings.push_back(is_numbered ? std::to_string(headings.size()) : column.name);
  Table table{"l" + std::string(rows.size(), 'r'), headings};
  const network::Router router{map};
  for (std::size_t number = 1; const Group& from : rows) {
    std::vector<std::string> cells{is_numbered ? fmt::format("{:2} {}", number++, from.name)
                                               : from.name};
    for (const Group& to : rows) {
      cells.push_back(
          scale.cell(typical_rate(router, from.hosts, to.hosts),
                     by_host && !map.was_measured({from.hosts.front(), to.hosts.front()})));
    }
    table.add(std::move(cells));
  }
  return fmt::format("{}/s from row to column{}\n{}", scale.is_in_gigabits() ? "Gbit" : "Mbit",
                     by_host ? " (~ is inferred)" : "", table.text());
}

}  // namespace isobar::cli

#include "cli/map_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/statistics.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "network/layout.h"
#include "network/outliers.h"

namespace isobar::cli {
namespace {

using network::Direction;
using network::Group;
using network::Link;
using network::Map;

constexpr std::size_t most_hosts_drawn = 24;
constexpr std::size_t most_blocks_named = 3;

std::string age_of(const Link& link, WallTime now) {
  return to_string(Seconds{std::round(std::max(0.0, (now - link.measured_at).count()))});
}

std::string percent(double fraction) { return fmt::format("{:.0f}%", 100 * fraction); }

std::string carried_by(const Map& map, const Link& link) {
  if (const auto cut = link.paths.as_cut(map.all())) {
    const char* way = cut->direction == Direction::both
                          ? "from and to"
                          : (cut->direction == Direction::out ? "from" : "to");
    return fmt::format("all {} {}", way, network::describe(map, cut->side));
  }
  std::vector<std::string> blocks;
  for (const auto& [from, to] : link.paths.blocks) {
    blocks.push_back(
        blocks.size() < most_blocks_named
            ? fmt::format("{} > {}", network::describe(map, from), network::describe(map, to))
            : "...");
    if (blocks.size() > most_blocks_named) break;
  }
  return fmt::format("{}", fmt::join(blocks, "; "));
}

std::string shared_links(const Map& map, WallTime now) {
  std::vector<std::vector<std::string>> rows;
  for (const Link& link : map.links) {
    if (network::is_private(link, map.all())) continue;
    rows.push_back({link.name, to_string(link.capacity), percent(link.confidence),
                    age_of(link, now), carried_by(map, link), link.detail});
  }
  for (const auto& [cut, at_least] : map.unobserved) {
    rows.push_back({network::describe(map, cut.side) +
                        (cut.direction == Direction::in ? " downlink" : " uplink"),
                    "not observed", "", "", "wider than " + to_string(at_least)});
  }
  if (rows.empty())
    return "No shared link was observed: no load that the hosts could make filled one.\n";
  std::ranges::sort(rows);
  Table table{"lrrrll", {"SHARED LINK", "GOODPUT", "CONFIDENCE", "AGE", "CARRIES", "WHERE"}};
  for (auto& row : rows) table.add(std::move(row));
  return table.text();
}

std::string host_links(const Map& map, WallTime now) {
  std::vector<std::array<const Link*, 2>> own(map.hosts.size());
  for (const Link& link : map.links) {
    const auto cut = link.paths.as_cut(map.all());
    if (!cut || cut->side.size() > 1) continue;
    if (cut->direction != Direction::in) own[cut->side.front()][0] = &link;
    if (cut->direction != Direction::out) own[cut->side.front()][1] = &link;
    // Between just two hosts, one's way out is the other's way in.
    if (map.hosts.size() == 2) own[1] = {own[0][1], own[0][0]};
  }
  Table table{"llrrrrl", {"HOST", "SITE", "OUT", "IN", "CONFIDENCE", "AGE", "INTERFACE"}};
  for (const Group& site : network::sites_of(map)) {
    for (const HostIndex host : site.hosts.list()) {
      std::vector<std::string> row{map.hosts[host].name, site.name};
      const Link* weakest = nullptr;
      for (const Link* link : own[host]) {
        row.push_back(link == nullptr
                          ? "not observed"
                          : to_string(link->capacity) + (link->is_processor ? " (CPU)" : ""));
        if (link != nullptr && (weakest == nullptr || link->confidence < weakest->confidence))
          weakest = link;
      }
      if (weakest != nullptr) {
        row.insert(row.end(),
                   {percent(weakest->confidence), age_of(*weakest, now),
                    weakest->detail + (own[host][0] == own[host][1] ? " (half duplex)" : "")});
      }
      table.add(std::move(row));
    }
  }
  return table.text();
}

/// The median over a few of the paths; unlimited if there is none to tell by.
Bandwidth typical_rate(const network::Router& router, const HostSet& from, const HostSet& to) {
  std::vector<Bandwidth> rates;
  for (const HostIndex source : from.list()) {
    const HostSet others = to - HostSet{source};
    if (!others.empty())
      rates.push_back(router.rate({source, others.list()[rates.size() % others.size()]}));
  }
  return rates.empty() ? Bandwidth::unlimited() : median(rates);
}

}  // namespace

std::string findings(const Map& map) {
  std::string text;
  for (const std::string& outlier : network::find_outliers(map))
    text += fmt::format("{} {}\n", styled("Outlier:", "1;31"), outlier);
  for (const std::string& remark : map.remarks)
    text += fmt::format("{} {}\n", styled("Note:", "1;33"), remark);
  const auto busy = std::ranges::count_if(map.links, &Link::is_processor);
  if (busy > 0) {
    text += fmt::format("{} a saturated CPU, not the network, set {}\n", styled("Note:", "1;33"),
                        counted(busy, "limit"));
  }
  return text.empty() ? text : "\n" + text;
}

std::string map_to_text(const Map& map, WallTime now) {
  Table sites{"ll", {"SITE", "HOSTS"}};
  for (const Group& site : network::sites_of(map))
    sites.add({site.name, fold_host_list(map.names(site.hosts))});
  return sites.text() + "\n" + shared_links(map, now) + "\n" + host_links(map, now) + findings(map);
}

std::string heat_map(const Map& map) {
  const bool by_host = map.hosts.size() <= most_hosts_drawn;
  std::vector<Group> rows;
  for (const Group& site : network::sites_of(map)) {
    if (!by_host) rows.push_back(site);
    for (const HostIndex host : by_host ? site.hosts.list() : std::vector<HostIndex>{}) {
      rows.push_back({map.hosts[host].name, {host}});
    }
  }
  if (map.links.empty()) return "";
  const double slowest = std::ranges::min(map.links, {}, &Link::capacity).capacity.bits_per_second;
  const double fastest = std::ranges::max(map.links, {}, &Link::capacity).capacity.bits_per_second;
  const bool in_gigabits = slowest >= 1e9;

  std::vector<std::string> headings{""};
  for (const Group& column : rows)
    headings.push_back(column.name.size() <= 5 ? column.name : std::to_string(headings.size()));
  Table table{"l" + std::string(rows.size(), 'r'), headings};
  const network::Router router{map};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Group& from = rows[i];
    std::vector<std::string> cells{headings[i + 1].find(from.name) == std::string::npos
                                       ? fmt::format("{} {}", i + 1, from.name)
                                       : from.name};
    for (const Group& to : rows) {
      const Bandwidth rate = typical_rate(router, from.hosts, to.hosts);
      if (!rate.is_limited()) {
        cells.emplace_back(".");
        continue;
      }
      constexpr std::array red_to_green{203, 209, 215, 221, 227, 191, 155, 119};
      const double heat =
          std::log(rate.bits_per_second / fastest) / std::log(std::min(slowest / fastest, 0.25));
      const int colour =
          red_to_green[std::lround((1 - std::clamp(heat, 0.0, 1.0)) * (red_to_green.size() - 1))];
      const double value = rate.bits_per_second / (in_gigabits ? 1e9 : 1e6);
      const bool inferred = by_host && !map.was_measured({from.hosts.front(), to.hosts.front()});
      cells.push_back(styled(fmt::format("{:>4}", fmt::format("{}{:.{}f}", inferred ? "~" : "",
                                                              value, value < 9.95 ? 1 : 0)),
                             fmt::format("30;48;5;{}", colour)));
    }
    table.add(std::move(cells));
  }
  return fmt::format("{}/s from row to column{}\n{}", in_gigabits ? "Gbit" : "Mbit",
                     by_host ? " (~ is inferred)" : "", table.text());
}

}  // namespace isobar::cli

#include "cli/map_text.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/host_list.h"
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
    rows.push_back({link.name, to_string(link.capacity) + (link.is_per_stream ? " a stream" : ""),
                    percent(link.confidence), age_of(link, now), carried_by(map, link),
                    link.detail});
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

/// A host's own links, out and in; null where none was observed.
using OwnLinks = std::array<const Link*, 2>;

std::vector<OwnLinks> own_links(const Map& map) {
  std::vector<OwnLinks> own(map.hosts.size());
  for (const Link& link : map.links) {
    const auto cut = link.paths.as_cut(map.all());
    if (!cut || cut->side.size() > 1) continue;
    const HostIndex host = cut->side.front();
    if (cut->direction != Direction::in) own[host][0] = &link;
    if (cut->direction != Direction::out) own[host][1] = &link;
    // Between just two hosts, one's way out is the other's way in.
    if (own.size() == 2 && cut->direction != Direction::in) own[1 - host][1] = &link;
    if (own.size() == 2 && cut->direction != Direction::out) own[1 - host][0] = &link;
  }
  return own;
}

std::vector<std::string> host_row(const network::MapHost& host, const OwnLinks& links,
                                  WallTime now) {
  std::vector<std::string> row{host.name, host.site};
  const Link* weakest = nullptr;
  for (const Link* link : links) {
    row.push_back(link == nullptr
                      ? "not observed"
                      : to_string(link->capacity) + (link->is_processor ? " (CPU)" : ""));
    if (link != nullptr && (weakest == nullptr || link->confidence < weakest->confidence))
      weakest = link;
  }
  if (weakest != nullptr) {
    row.insert(row.end(), {percent(weakest->confidence), age_of(*weakest, now),
                           weakest->detail + (links[0] == links[1] ? " (half duplex)" : "")});
  }
  return row;
}

std::string host_links(const Map& map, WallTime now) {
  const std::vector<OwnLinks> own = own_links(map);
  Table table{"llrrrrl", {"HOST", "SITE", "OUT", "IN", "CONFIDENCE", "AGE", "INTERFACE"}};
  for (const Group& site : network::sites_of(map)) {
    for (const HostIndex host : site.hosts.list())
      table.add(host_row(map.hosts[host], own[host], now));
  }
  return table.text();
}

}  // namespace

std::string findings(const Map& map) {
  std::string text;
  for (const std::string& outlier : network::find_outliers(map))
    text += fmt::format("{} {}\n", styled("Outlier:", "1;31"), outlier);
  for (const std::string& remark : map.remarks)
    text += fmt::format("{} {}\n", styled("Note:", "1;33"), remark);
  for (const auto& [from, to] : map.relayed.blocks) {
    text += fmt::format("{} from {} to {}\n", styled("Relayed:", "1;33"),
                        fold_host_list(map.names(from)), fold_host_list(map.names(to)));
  }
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

}  // namespace isobar::cli

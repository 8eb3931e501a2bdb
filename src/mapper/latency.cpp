#include "mapper/latency.h"

#include <algorithm>

#include <fmt/format.h>

namespace isobar::mapper {
namespace {

constexpr std::size_t most_anchors = 64;

/// Rows of round trips from each anchor to every host, by host index.
using Rows = std::vector<std::vector<Seconds>>;

Rows measure_from(Testbed& testbed, const Chart& chart, const std::vector<HostIndex>& anchors) {
  std::vector<Path> paths;
  for (const HostIndex anchor : anchors) {
    for (const HostIndex host : (chart.hosts() - HostSet{anchor}).list())
      paths.push_back({anchor, host});
  }
  const std::vector<std::optional<Seconds>> times = testbed.round_trips(paths);
  const std::size_t host_count = chart.map().hosts.size();
  Rows rows(anchors.size(), std::vector<Seconds>(host_count));
  std::vector<std::vector<HostIndex>> failures(host_count);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    rows[i / (chart.hosts().size() - 1)][paths[i].to] = times[i].value_or(Seconds{});
    if (times[i]) continue;
    // Counted twice at the far end, which is the likelier to be at fault.
    failures[paths[i].to].insert(failures[paths[i].to].end(), 2, paths[i].from);
    failures[paths[i].from].push_back(paths[i].to);
  }
  const auto worst = std::ranges::max_element(failures, {}, &std::vector<HostIndex>::size);
  if (worst->empty()) return rows;
  throw HostLost{
      static_cast<HostIndex>(worst - failures.begin()),
      fmt::format("it cannot exchange probes with {}", chart.map().hosts[worst->front()].name)};
}

}  // namespace

void measure_round_trips(Testbed& testbed, Chart& chart) {
  const std::vector<HostIndex> hosts = chart.hosts().list();
  const bool few = hosts.size() <= most_anchors;
  std::vector<HostIndex> anchors = few ? hosts : std::vector{hosts.front()};
  Rows rows = measure_from(testbed, chart, anchors);
  const auto nearest_row = [&](HostIndex host) {
    return std::ranges::min_element(rows, {}, [&](const auto& row) { return row[host]; });
  };
  while (!few && anchors.size() < most_anchors) {
    anchors.push_back(
        std::ranges::max(hosts, {}, [&](HostIndex host) { return (*nearest_row(host))[host]; }));
    rows.push_back(measure_from(testbed, chart, {anchors.back()}).front());
  }

  network::Map& map = chart.edit();
  for (const HostIndex host : hosts) {
    const auto row = nearest_row(host);
    map.hosts[host].anchor = static_cast<std::uint32_t>(row - rows.begin());
    map.hosts[host].to_anchor = (*row)[host];
  }
  map.anchor_round_trips.assign(anchors.size(), std::vector<Seconds>(anchors.size()));
  for (std::size_t a = 0; a < anchors.size(); ++a) {
    for (std::size_t b = 0; b < anchors.size(); ++b) {
      map.anchor_round_trips[a][b] = std::min(rows[a][anchors[b]], rows[b][anchors[a]]);
    }
  }
}

}  // namespace isobar::mapper

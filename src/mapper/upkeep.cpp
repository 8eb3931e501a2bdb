#include "mapper/upkeep.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "mapper/discovery.h"
#include "mapper/load.h"
#include "network/layout.h"

namespace isobar::mapper {
namespace {

using network::Link;
using network::LinkIndex;

constexpr double changed = 0.1;  // Of a link's capacity.

std::optional<LinkIndex> index_of(const Chart& chart, std::uint32_t id) {
  const auto& links = chart.map().links;
  const auto link = std::ranges::find(links, id, &Link::id);
  if (link == links.end()) return std::nullopt;
  return link - links.begin();
}

/// The hosts whose place on the link the newcomer may share, given which of its paths cross.
HostSet hosts_alike(Workbench bench, LinkIndex link, HostIndex newcomer, const HostSet& placed) {
  const network::PathSet paths = bench.chart.map().links[link].paths;
  const auto refill = plan_refill(bench, link);
  if (!refill) return placed;
  std::vector<HostSet> classes{placed};
  for (const network::Block& block : paths.blocks) {
    split_parts(classes, block.from);
    split_parts(classes, block.to);
  }
  std::vector<Path> questions;
  for (const HostSet& part : classes) {
    if (paths.destinations().intersects(part)) questions.push_back({newcomer, part.front()});
    if (paths.sources().intersects(part)) questions.push_back({part.front(), newcomer});
  }
  Trial trial = *refill;
  trial.listeners.insert(trial.listeners.end(), questions.begin(), questions.end());
  const std::unique_ptr<Oracle> oracle = oracle_for(bench, bench.experimenter.run(std::move(trial)));
  oracle->ask(questions);

  HostSet alike;
  for (const HostSet& part : classes) {
    const auto fits = [&](Path path) {
      const Path twins = path.from == newcomer ? Path{part.front(), path.to} : Path{path.from, part.front()};
      return oracle->crosses(path) != !paths.contains(twins);
    };
    if (std::ranges::all_of(questions, fits)) alike = alike | part;
  }
  return alike;
}

void copy_place(network::PathSet& paths, HostIndex twin, HostIndex newcomer) {
  for (network::Block& block : paths.blocks) {
    if (block.from.contains(twin)) block.from.insert(newcomer);
    if (block.to.contains(twin)) block.to.insert(newcomer);
  }
}

}  // namespace

void place_host(Workbench bench, HostIndex newcomer, const HostSet& placed) {
  const network::Map& map = bench.chart.map();
  std::vector<std::optional<network::Cut>> cuts;
  std::vector<LinkIndex> shared;
  for (LinkIndex link = 0; link < map.links.size(); ++link) {
    cuts.push_back(map.links[link].paths.as_cut(placed));
    if (!network::is_private(map.links[link], placed)) shared.push_back(link);
  }
  // The newcomer is most likely behind the links that its nearest hosts are behind.
  const auto distance = [&](LinkIndex link) {
    const HostSet side = cuts[link] ? cuts[link]->side : map.links[link].paths.sources();
    return std::lround(map.round_trip({newcomer, side.front()}) / Seconds{2ms});
  };
  std::ranges::stable_sort(shared, {}, distance);

  std::vector<HostSet> twins_on(map.links.size());
  HostSet twins = placed;
  std::set<HostSet> outside_of;
  for (const LinkIndex link : shared) {
    const auto& cut = cuts[link];
    const network::PathSet& paths = map.links[link].paths;
    std::vector<HostSet> parts{twins};
    for (const network::Block& block : paths.blocks) {
      split_parts(parts, block.from);
      split_parts(parts, block.to);
    }
    // Being behind a link is never taken for granted: the newcomer may be at a site of its own.
    const bool is_settled = twins != placed && parts.size() == 1 && !twins.empty() &&
                            !(cut && cut->side.includes(twins) && !outside_of.contains(placed - cut->side));
    if (cut && outside_of.contains(cut->side)) {
      twins_on[link] = placed - cut->side;
    } else {
      twins_on[link] = is_settled ? twins : hosts_alike(bench, link, newcomer, placed);
    }
    if (twins_on[link] != placed) outside_of.insert(placed - twins_on[link]);
    twins = twins & twins_on[link];
  }

  for (LinkIndex link = 0; link < map.links.size(); ++link) {
    HostSet alike = twins.empty() ? twins_on[link] : twins;
    const auto& cut = cuts[link];
    if (cut && (cut->side.size() == 1 || alike.empty())) alike = placed - cut->side;
    if (!alike.empty()) copy_place(bench.chart.edit().links[link].paths, alike.front(), newcomer);
  }
}

void remeasure(Workbench bench, std::uint32_t link_id) {
  constexpr int most_widenings = 5;
  for (int attempt = 0; attempt < most_widenings; ++attempt) {
    const auto link = index_of(bench.chart, link_id);
    if (!link) return;
    const auto refill = plan_refill(bench, *link);
    if (!refill) return bench.chart.remove(*link);
    const Outcome outcome = bench.experimenter.run(*refill);
    const Link& known = bench.chart.map().links[*link];
    const Bandwidth load = std::max(outcome.load_on(known.paths), Bandwidth{1});
    if (bench.chart.unexplained(outcome, link).empty()) continue;  // Wider now: load it harder.
    if (load > known.capacity * (1 - changed)) return bench.chart.add_sample(*link, load);
    // Narrower flows may be another link's doing, so the culprit is traced like any other.
    explain(bench, outcome);
    return;
  }
}

void check_paths(Workbench bench, const std::vector<Path>& paths) {
  std::map<std::uint32_t, Bandwidth> before;
  for (const Path path : paths) {
    for (const LinkIndex link : bench.chart.router().route(path)) {
      before[bench.chart.map().links[link].id] = bench.chart.map().links[link].capacity;
    }
  }
  const Outcome outcome = bench.experimenter.run({unpaced(paths), paths});
  std::vector<std::uint32_t> widened;
  for (LinkIndex index = 0; index < bench.chart.map().links.size(); ++index) {
    const Link& link = bench.chart.map().links[index];
    const auto old = before.find(link.id);
    if (old == before.end()) continue;
    const double use = outcome.load_on(link.paths) / old->second;
    if (use > 1 + changed) widened.push_back(link.id);
    if (std::abs(use - 1) < changed / 2) bench.chart.confirm(index);
  }
  for (const std::uint32_t id : widened) remeasure(bench, id);
  explain(bench, outcome);
}

void check_links(Workbench bench, const HostSet& hosts) {
  std::set<std::uint32_t> waiting;
  for (const Link& link : bench.chart.map().links) {
    if (!link.paths.among(hosts).blocks.empty()) waiting.insert(link.id);
  }
  while (!waiting.empty()) {
    // One flow can fill the links of both its ends, and flows on different links go together.
    Load together{bench.chart};
    const std::vector<Link>& links = bench.chart.map().links;
    std::vector<std::uint32_t> tried;
    for (LinkIndex link = 0; link < links.size() && together.paths().size() < 8; ++link) {
      if (!waiting.contains(links[link].id)) continue;
      Load load = together;
      const Bandwidth goal = together.total() + links[link].capacity * (1 - changed / 2);
      load.fill(sample_paths(links[link].paths.among(hosts), 64, bench.random), 64, goal);
      if (load.total() < goal && !together.paths().empty()) continue;
      tried.push_back(links[link].id);
      for (const Path path : load.paths() | std::views::drop(together.paths().size())) together.add(path);
    }
    if (tried.empty()) return;
    for (const std::uint32_t id : tried) waiting.erase(id);
    check_paths(bench, together.paths());
  }
}

}  // namespace isobar::mapper

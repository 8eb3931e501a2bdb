#include "mapper/upkeep.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "mapper/discovery.h"
#include "mapper/load.h"

namespace isobar::mapper {
namespace {

using network::Link;
using network::LinkIndex;

constexpr double changed = 0.1;  // Of a link's capacity.
constexpr std::size_t most_checked_flows = 12;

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
  std::vector<HostSet> classes{placed};
  paths.split(classes);
  if (!refill) return std::ranges::max(classes, {}, &HostSet::size);
  std::vector<Path> questions;
  for (const HostSet& part : classes) {
    if (paths.destinations().intersects(part)) questions.push_back({newcomer, part.front()});
    if (paths.sources().intersects(part)) questions.push_back({part.front(), newcomer});
  }
  Trial trial = *refill;
  trial.listeners.insert(trial.listeners.end(), questions.begin(), questions.end());
  const std::unique_ptr<Oracle> oracle =
      oracle_for(bench, bench.experimenter.run(std::move(trial)));
  oracle->ask(questions);

  HostSet alike;
  for (const HostSet& part : classes) {
    const auto fits = [&](Path path) {
      const Path twins =
          path.from == newcomer ? Path{part.front(), path.to} : Path{path.from, part.front()};
      return oracle->crosses(path) != !paths.contains(twins);
    };
    if (std::ranges::all_of(questions, fits)) alike = alike | part;
  }
  return alike;
}

/// What the tests so far say about a newcomer's place on the links not yet tested.
class Whereabouts {
 public:
  explicit Whereabouts(const HostSet& placed) : placed_{placed}, twins_{placed} {}

  /// The hosts whose place on this link it shares; none if that takes a test.
  HostSet infer(const network::PathSet& paths, const std::optional<network::Cut>& cut) const {
    if (!cut) {
      std::vector<HostSet> parts{twins_};
      paths.split(parts);
      return parts.size() == 1 && twins_ != placed_ ? twins_ : HostSet{};
    }
    // Being behind a link is never concluded by elimination: it may be at a site of its own.
    if (!inside_.empty() && cut->side.includes(inside_)) return cut->side;
    const bool is_outside =
        cut->side.size() == 1 ||
        std::ranges::any_of(outside_,
                            [&](const HostSet& side) { return side.includes(cut->side); }) ||
        (!inside_.empty() && !cut->side.intersects(inside_));
    return is_outside ? placed_ - cut->side : HostSet{};
  }

  void learn(const HostSet& alike, const std::optional<network::Cut>& cut) {
    twins_ = twins_ & alike;
    if (cut && alike == cut->side) inside_ = alike;
    if (cut && !alike.intersects(cut->side)) outside_.push_back(cut->side);
  }

 private:
  HostSet placed_;
  HostSet twins_;
  HostSet inside_;  // The smallest group that it is known to be in.
  std::vector<HostSet> outside_;
};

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
  for (const Link& link : map.links) cuts.push_back(link.paths.as_cut(placed));
  // The newcomer is most likely behind the links that its nearest hosts are behind.
  std::vector<LinkIndex> order(map.links.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](LinkIndex link) {
    const auto& cut = cuts[link];
    const HostSet side = cut ? cut->side : map.links[link].paths.sources();
    return std::pair{std::lround(map.round_trip({newcomer, side.front()}) / Seconds{2ms}),
                     placed.size() - side.size()};
  });

  Whereabouts whereabouts{placed};
  std::vector<std::pair<LinkIndex, HostIndex>> twins;
  for (const LinkIndex link : order) {
    HostSet alike = whereabouts.infer(map.links[link].paths, cuts[link]);
    if (alike.empty()) {
      alike = hosts_alike(bench, link, newcomer, placed);
      whereabouts.learn(alike, cuts[link]);
    }
    if (!alike.empty()) twins.emplace_back(link, alike.front());
  }
  for (const auto& [link, twin] : twins)
    copy_place(bench.chart.edit().links[link].paths, twin, newcomer);
}

void remeasure(Workbench bench, std::uint32_t link_id) {
  constexpr int most_widenings = 5;
  for (int attempt = 0; attempt < most_widenings; ++attempt) {
    const auto link = index_of(bench.chart, link_id);
    if (!link) return;
    const auto refill = plan_refill(bench, *link);
    if (!refill) {
      // Others as narrow as it is hide it. That is news only if it has just been overrun.
      if (attempt > 0) bench.chart.remove(*link);
      return;
    }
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

void check_paths(Workbench bench, const std::vector<Path>& paths,
                 const std::vector<std::uint32_t>& overloaded) {
  const std::vector<Link> before = bench.chart.map().links;
  const Outcome outcome = bench.experimenter.run({unpaced(paths), paths});
  std::vector<std::uint32_t> doubted;
  for (LinkIndex link = 0; link < before.size(); ++link) {
    const double use = outcome.load_on(before[link].paths) / before[link].capacity;
    if (std::abs(use - 1) < changed) {
      bench.chart.confirm(link);
    } else if (use > 1 || std::ranges::count(overloaded, before[link].id) > 0) {
      doubted.push_back(before[link].id);
    }
  }
  for (const std::uint32_t id : doubted) remeasure(bench, id);
  explain(bench, outcome);
}

void check_links(Workbench bench, const HostSet& hosts) {
  std::set<std::uint32_t> waiting;
  for (const Link& link : bench.chart.map().links) {
    if (!link.paths.among(hosts).blocks.empty()) waiting.insert(link.id);
  }
  while (!waiting.empty()) {
    // Each link is offered more than it should carry, by flows that stay clear of the others tried.
    Load together{bench.chart};
    const std::vector<Link>& links = bench.chart.map().links;
    std::vector<std::uint32_t> tried;
    for (LinkIndex link = 0; link < links.size() && together.paths().size() < most_checked_flows;
         ++link) {
      if (!waiting.contains(links[link].id) || together.uses(link)) continue;
      Load load = together.ignoring(link);
      const Bandwidth goal = together.total() + links[link].capacity * (1 + 2 * changed);
      load.fill(sample_paths(links[link].paths.among(hosts), 64, bench.random), 64, goal);
      if (load.total() < goal && !tried.empty()) continue;
      tried.push_back(links[link].id);
      together = load.ignoring(std::nullopt);
    }
    if (tried.empty()) return;
    for (const std::uint32_t id : tried) waiting.erase(id);
    check_paths(bench, together.paths(), tried);
  }
}

}  // namespace isobar::mapper

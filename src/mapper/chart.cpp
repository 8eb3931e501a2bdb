#include "mapper/chart.h"

#include <algorithm>

#include "network/fair_sharing.h"
#include "network/layout.h"

namespace isobar::mapper {
namespace {

using network::Link;
using network::LinkIndex;

constexpr double headroom = 0.95;  // Pace, as a fraction of the fair share.
constexpr double full = 0.92;      // Load, as a fraction of capacity.
constexpr double overfull = 1.08;
constexpr double acknowledgement_share = 0.035;  // 66 bytes back for every one or two segments.

double confidence_of(Evidence evidence) {
  switch (evidence) {
    case Evidence::assumed: return 0.7;
    case Evidence::rates: return 0.8;
    case Evidence::delay: return 0.95;
  }
  return 0;
}

}  // namespace

Chart::Chart(network::Map map, WallTime now) : map_{std::move(map)}, hosts_{map_.all()}, now_{now} {
  for (const Link& link : map_.links) last_id_ = std::max(last_id_, link.id);
}

network::Map& Chart::edit() {
  router_.reset();
  sites_.clear();
  return map_;
}

const network::Router& Chart::router() const { return router_ ? *router_ : router_.emplace(map_); }

const std::vector<HostSet>& Chart::sites() const {
  if (sites_.empty()) sites_ = network::find_sites(map_, hosts_);
  return sites_;
}

const HostSet& Chart::site_of(HostIndex host) const {
  return *std::ranges::find_if(sites(), [&](const HostSet& site) { return site.contains(host); });
}

bool Chart::is_tree() const {
  return std::ranges::all_of(
      map_.links, [&](const Link& link) { return link.paths.as_cut(hosts_).has_value(); });
}

const Link* Chart::find(const network::Cut& cut) const {
  const HostSet outside = hosts_ - cut.side;
  if (outside.empty()) return nullptr;
  const network::Block wanted = cut.direction == network::Direction::in
                                    ? network::Block{outside, cut.side}
                                    : network::Block{cut.side, outside};
  for (const LinkIndex index : router().route({wanted.from.front(), wanted.to.front()})) {
    const auto& blocks = map_.links[index].paths.blocks;
    if (std::ranges::find(blocks, wanted) != blocks.end()) return &map_.links[index];
  }
  return nullptr;
}

void Chart::add(network::PathSet paths, Evidence evidence, const Outcome& filled) {
  const Bandwidth load = std::max(filled.load_on(paths), Bandwidth{1});
  auto link = std::ranges::find_if(map_.links,
                                   [&](const Link& old) { return old.paths.same_paths(paths); });
  if (link == map_.links.end()) {
    router_.reset();
    link = map_.links.insert(link, {.id = ++last_id_, .paths = std::move(paths)});
    if (network::is_private(*link, hosts_)) {
      assumptions_[link->id] = {filled.flows, filled.rates};
    } else {
      sites_.clear();
    }
  }
  link->confidence = std::max(link->confidence, confidence_of(evidence));
  // With no queue to show that it was full, TCP may simply not have found its capacity yet. And the
  // flows that found a shared link may have been held back by a narrower one further on.
  const bool is_firm = filled.is_steady && link->samples.empty() && evidence != Evidence::assumed &&
                       network::is_private(*link, hosts_);
  if (!is_firm && !filled.busy_host) doubted_.insert(link->id);
  link->is_processor = filled.busy_host.has_value();
  add_sample(static_cast<LinkIndex>(link - map_.links.begin()), load);
}

void Chart::add_sample(LinkIndex link, Bandwidth sample) {
  map_.links[link].learn(sample);
  confirm(link);
}

void Chart::remove(LinkIndex link) {
  assumptions_.erase(map_.links[link].id);
  if (!network::is_private(map_.links[link], hosts_)) sites_.clear();
  router_.reset();
  map_.links.erase(map_.links.begin() + link);
}

void Chart::drop_host(HostIndex host) {
  hosts_.erase(host);
  for (Link& link : edit().links) link.paths = link.paths.among(hosts_);
  std::erase_if(map_.links, [](const Link& link) { return link.paths.blocks.empty(); });
}

std::size_t Chart::retract_assumptions() {
  std::size_t retracted = 0;
  for (auto link = static_cast<LinkIndex>(map_.links.size()); link-- > 0;) {
    const auto assumption = assumptions_.find(map_.links[link].id);
    if (assumption == assumptions_.end() || !unexplained(assumption->second, link).empty())
      continue;
    // A queue that was heard stands, unless a shared link turns out to have been on the way.
    const auto crosses_shared_link = [&](Path path) {
      return site_of(path.from) != site_of(path.to);
    };
    const std::vector<Path> paths = assumption->second.paths();
    const auto is_present = [&](Path path) { return hosts_.includes({path.from, path.to}); };
    if (map_.links[link].confidence > confidence_of(Evidence::assumed) &&
        !(std::ranges::all_of(paths, is_present) &&
          std::ranges::all_of(paths, crosses_shared_link))) {
      continue;
    }
    remove(link);
    ++retracted;
  }
  return retracted;
}

network::Route Chart::route(Path path, std::optional<LinkIndex> ignored) const {
  network::Route route = router().route(path);
  std::erase(route, ignored);
  return route;
}

// A half-duplex link was measured with its acknowledgements on it, so it is left out.
network::Route Chart::way_back(Path path) const {
  network::Route back = router().route(path.reversed());
  for (const LinkIndex link : router().route(path)) std::erase(back, link);
  return back;
}

std::map<LinkIndex, Chart::Use> Chart::uses(const std::vector<Flow>& flows,
                                            const std::vector<Bandwidth>& rates) const {
  std::map<LinkIndex, Use> uses;
  for (std::size_t i = 0; i < flows.size(); ++i) {
    if (!rates[i].is_limited()) continue;
    for (const LinkIndex link : router().route(flows[i].path))
      uses[link].data += rates[i] / map_.links[link].capacity;
    for (const LinkIndex link : way_back(flows[i].path)) {
      uses[link].acknowledgements += acknowledgement_share * (rates[i] / map_.links[link].capacity);
    }
  }
  return uses;
}

void Chart::take_note(const Outcome& outcome) {
  for (const Flow& flow : outcome.flows) {
    const auto place = std::ranges::lower_bound(map_.measured, flow.path);
    if (place == map_.measured.end() || *place != flow.path) map_.measured.insert(place, flow.path);
  }
  for (const auto& [link, use] : uses(outcome.flows, outcome.rates)) {
    if (use.data < overfull) continue;
    doubted_.insert(map_.links[link].id);
    // A rate that had not settled can be too high, when a backlog of acknowledgements arrives.
    if (outcome.is_steady) add_sample(link, map_.links[link].capacity * use.data);
  }
}

std::vector<Flow> Chart::paced(const std::vector<Path>& paths,
                               std::optional<LinkIndex> ignored) const {
  std::vector<network::Demand> demands;
  demands.reserve(paths.size());
  for (const Path path : paths) demands.push_back({route(path, ignored)});
  network::FairSharing sharing{map_.links, demands};
  std::vector<Bandwidth> rates;
  for (const network::Share& share : sharing.solve()) rates.push_back(share.rate);

  std::vector<Flow> flows = unpaced(paths);
  std::map<LinkIndex, Use> use = uses(flows, rates);
  for (std::size_t i = 0; i < flows.size(); ++i) {
    double excess = 1;
    for (const LinkIndex link : demands[i].route) excess = std::max(excess, use[link].total());
    for (const LinkIndex link : way_back(paths[i])) {
      if (link != ignored && use[link].acknowledgements > 0.5)
        excess = std::max(excess, use[link].total());
    }
    flows[i].pace = rates[i] * (headroom / excess);
  }
  return flows;
}

std::vector<std::size_t> Chart::unexplained(const Outcome& outcome,
                                            std::optional<LinkIndex> ignored) const {
  std::map<LinkIndex, Use> use = uses(outcome.flows, outcome.rates);
  const auto is_full = [&](LinkIndex link) { return use[link].total() >= full; };
  const auto delays_acknowledgements = [&](LinkIndex link) {
    return use[link].total() >= 1 - (1 - headroom) / 3 ||
           (is_full(link) && use[link].acknowledgements > 0.1);
  };
  std::vector<std::size_t> flows;
  for (std::size_t i = 0; i < outcome.flows.size(); ++i) {
    const Path path = outcome.flows[i].path;
    if (outcome.fell_short(i) && std::ranges::none_of(route(path, ignored), is_full) &&
        std::ranges::none_of(way_back(path), delays_acknowledgements)) {
      flows.push_back(i);
    }
  }
  std::ranges::stable_sort(flows, {}, [&](std::size_t i) { return outcome.rates[i]; });
  return flows;
}

std::optional<HostIndex> Chart::strained_processor(const Outcome& outcome) const {
  for (const auto& [link, use] : uses(outcome.flows, outcome.rates)) {
    if (!map_.links[link].is_processor || use.data < 0.25) continue;
    if (const auto cut = map_.links[link].paths.as_cut(hosts_)) return cut->side.front();
  }
  return std::nullopt;
}

}  // namespace isobar::mapper

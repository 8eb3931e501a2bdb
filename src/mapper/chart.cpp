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
  auto link = std::ranges::find_if(map_.links, [&](const Link& old) { return old.paths.same_paths(paths); });
  if (link == map_.links.end()) {
    router_.reset();
    link = map_.links.insert(link, {.id = ++last_id_, .paths = std::move(paths)});
    if (!network::is_private(*link, hosts_)) sites_.clear();
    if (evidence == Evidence::assumed) assumptions_[link->id] = filled;
  }
  if (evidence != Evidence::assumed) assumptions_.erase(link->id);
  link->confidence = std::max(link->confidence, confidence_of(evidence));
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
    if (assumption == assumptions_.end() || !unexplained(assumption->second, link).empty()) continue;
    remove(link);
    ++retracted;
  }
  return retracted;
}

std::map<LinkIndex, Bandwidth> Chart::loads(const Outcome& outcome) const {
  std::map<LinkIndex, Bandwidth> loads;
  for (std::size_t i = 0; i < outcome.flows.size(); ++i) {
    for (const LinkIndex link : router().route(outcome.flows[i].path)) loads[link] += outcome.rates[i];
  }
  return loads;
}

void Chart::take_note(const Outcome& outcome) {
  for (const Flow& flow : outcome.flows) {
    const auto place = std::ranges::lower_bound(map_.measured, flow.path);
    if (place == map_.measured.end() || *place != flow.path) map_.measured.insert(place, flow.path);
  }
  for (const auto& [link, load] : loads(outcome)) {
    if (load > map_.links[link].capacity * overfull) add_sample(link, load);
  }
}

network::Route Chart::route(Path path, std::optional<LinkIndex> ignored) const {
  network::Route route = router().route(path);
  std::erase(route, ignored);
  return route;
}

std::vector<Flow> Chart::paced(const std::vector<Path>& paths, std::optional<LinkIndex> ignored) const {
  std::vector<network::Demand> demands;
  demands.reserve(paths.size());
  for (const Path path : paths) demands.push_back({route(path, ignored)});
  network::FairSharing sharing{map_.links, demands};
  const std::vector<network::Share>& shares = sharing.solve();
  std::vector<Flow> flows = unpaced(paths);
  for (std::size_t i = 0; i < flows.size(); ++i) flows[i].pace = shares[i].rate * headroom;
  return flows;
}

std::vector<std::size_t> Chart::unexplained(const Outcome& outcome, std::optional<LinkIndex> ignored) const {
  std::map<LinkIndex, Bandwidth> load = loads(outcome);
  std::vector<std::size_t> flows;
  for (std::size_t i = 0; i < outcome.flows.size(); ++i) {
    const auto is_full = [&](LinkIndex link) { return load[link] >= map_.links[link].capacity * full; };
    if (outcome.fell_short(i) && std::ranges::none_of(route(outcome.flows[i].path, ignored), is_full)) {
      flows.push_back(i);
    }
  }
  std::ranges::stable_sort(flows, {}, [&](std::size_t i) { return outcome.rates[i]; });
  return flows;
}

}  // namespace isobar::mapper

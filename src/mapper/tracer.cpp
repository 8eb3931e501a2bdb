#include "mapper/tracer.h"

#include <algorithm>
#include <cmath>

#include "mapper/load.h"

namespace isobar::mapper {
namespace {

using network::Block;
using network::PathSet;

constexpr std::size_t glance =
    4;  // Hosts asked before a costly oracle's class is taken as uniform.

constexpr std::size_t large_grid = 64;

/// The answers about the paths from one class to another.
struct Tally {
  std::vector<Path> crossing;
  std::vector<Path> clear;

  bool is_mixed() const { return !crossing.empty() && !clear.empty(); }
  std::optional<bool> verdict() const {
    if (crossing.empty() && clear.empty()) return std::nullopt;
    return crossing.size() >= clear.size();
  }
};
using Table = std::vector<std::vector<Tally>>;

class Tracer {
 public:
  Tracer(Oracle& oracle, const Chart& chart, Random& random)
      : oracle_{oracle}, chart_{chart}, random_{random}, classes_{chart.hosts()} {}

  PathSet run() {
    const Path seed = oracle_.filler().flows.front().path;
    if (oracle_.is_cheap()) {
      split_around({seed});
    } else {
      split_sparingly(seed);
    }
    const int most_rounds = oracle_.is_cheap() ? 6 : 24;
    for (int round = 0; round < most_rounds; ++round) {
      check_class_pairs();
      if (!oracle_.is_cheap() && round == 0) look_again(seed);
      const std::vector<Path> pivots = disagreements();
      const std::size_t before = classes_.size();
      // Answers this tangled, in a large tree, come from a filler that fills two links at once.
      if (!oracle_.is_cheap() && !pivots.empty() && chart_.hosts().size() > large_grid &&
          chart_.is_tree() && chart_.sites().size() > large_grid / 8) {
        return {};
      }
      split_around(pivots);
      if (classes_.size() == before) break;
    }
    absorb_loners();
    return blocks();
  }

 private:
  /// The path between `host` and a partner, with `host` as its source or as its destination.
  static Path oriented(HostIndex host, HostIndex partner, bool as_source) {
    return as_source ? Path{host, partner} : Path{partner, host};
  }

  void split_around(const std::vector<Path>& pivots) {
    std::vector<Path> questions;
    for (const Path pivot : pivots) {
      const auto [sources, destinations] = scope_of(pivot);
      for (const HostIndex host : sources.list()) questions.push_back({host, pivot.to});
      for (const HostIndex host : destinations.list()) questions.push_back({pivot.from, host});
    }
    oracle_.ask(questions);
    for (const Path pivot : pivots) {
      const auto [sources, destinations] = scope_of(pivot);
      split_parts(classes_, crossing(sources, pivot.to, true));
      split_parts(classes_, crossing(destinations, pivot.from, false));
    }
  }

  Block scope_of(Path pivot) const {
    if (oracle_.is_cheap()) return {chart_.hosts(), chart_.hosts()};
    return {classes_[class_of(pivot.from)], classes_[class_of(pivot.to)]};
  }

  HostSet crossing(const HostSet& hosts, HostIndex partner, bool as_source) const {
    HostSet found;
    for (const HostIndex host : hosts.list()) {
      if (oracle_.crosses(oriented(host, partner, as_source)) == true) found.insert(host);
    }
    return found;
  }

  /// Pairs each host with one of `partners` in turn, and returns those whose path crosses.
  HostSet scan(const std::vector<HostIndex>& hosts, const HostSet& partners, bool as_source) {
    const std::vector<HostIndex> pool = partners.list();
    std::vector<Path> questions;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      questions.push_back(oriented(hosts[i], pool[i % pool.size()], as_source));
    }
    oracle_.ask(questions);
    HostSet found;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      if (oracle_.crosses(questions[i]) == true) found.insert(hosts[i]);
    }
    return found;
  }

  /// In a tree, hosts behind a known link that the filler does not reach are all on one side of the
  /// new one. One of them can then answer for the rest.
  std::vector<HostSet> units_of(HostSet hosts) const {
    HostSet ends;
    for (const Path path : oracle_.filler().paths()) ends = ends | HostSet{path.from, path.to};
    std::vector<HostSet> sides;
    for (const network::Link& link : chart_.map().links) {
      const auto cut = link.paths.as_cut(chart_.hosts());
      if (cut && cut->side.size() > 1 && !cut->side.intersects(ends)) sides.push_back(cut->side);
    }
    if (!chart_.is_tree()) sides.clear();
    std::ranges::stable_sort(sides, std::greater{}, &HostSet::size);
    std::vector<HostSet> units;
    for (const HostSet& side : sides) {
      if (side.intersects(hosts)) units.push_back(side & hosts);
      hosts = hosts - side;
    }
    for (const HostIndex host : hosts.list()) units.push_back({host});
    return units;
  }

  // With a costly oracle, only the side with fewer hosts is searched: many clear paths fit in one
  // experiment. The other side is taken to be everyone else if a glance agrees.
  void split_sparingly(Path seed) {
    Block known;
    for (const auto& [path, crosses] : oracle_.answers()) {
      if (crosses) known = {known.from | HostSet{path.from}, known.to | HostSet{path.to}};
    }
    const auto unknown = [&] { return (chart_.hosts() - known.from - known.to).list(); };
    const std::vector<HostIndex> glanced = random_.sample(unknown(), glance);
    const HostSet sources = scan(glanced, {seed.to}, true);
    const HostSet destinations = scan(glanced, {seed.from}, false);
    known = {known.from | sources, known.to | destinations};
    const bool few_sources = known.from.size() <= known.to.size();
    HostSet& few = few_sources ? known.from : known.to;
    HostSet& many = few_sources ? known.to : known.from;

    const auto partners = static_cast<std::size_t>(std::sqrt(chart_.hosts().size()) / 2);
    many = many | scan(random_.sample(unknown(), partners - std::min(partners, many.size())), few,
                       !few_sources);
    const std::vector<HostSet> units = units_of(HostSet{unknown()});
    std::vector<HostIndex> delegates;
    for (const HostSet& unit : units) delegates.push_back(unit.front());
    const HostSet found = scan(random_.shuffled(delegates), many, few_sources);
    for (const HostSet& unit : units) few = found.intersects(unit) ? few | unit : few;
    const std::vector<HostIndex> rest = random_.sample(unknown(), glance);
    const bool rest_crosses = scan(rest, few, !few_sources).size() == rest.size();
    many = many | (rest_crosses ? HostSet{unknown()} : scan(unknown(), few, !few_sources));
    split_parts(classes_, few);
    split_parts(classes_, many);
  }

  std::size_t class_of(HostIndex host) const {
    return std::ranges::find_if(classes_,
                                [&](const HostSet& part) { return part.contains(host); }) -
           classes_.begin();
  }

  Table tally() const {
    std::vector<std::size_t> position(chart_.map().hosts.size());
    for (const HostIndex host : chart_.hosts().list()) position[host] = class_of(host);
    Table table(classes_.size(), std::vector<Tally>(classes_.size()));
    for (const auto& [path, crosses] : oracle_.answers()) {
      Tally& cell = table[position[path.from]][position[path.to]];
      (crosses ? cell.crossing : cell.clear).push_back(path);
    }
    return table;
  }

  void check_class_pairs() {
    const Table table = tally();
    std::vector<Path> questions;
    for (std::size_t from = 0; from < classes_.size(); ++from) {
      for (std::size_t to = 0; to < classes_.size(); ++to) {
        const auto verdict = table[from][to].verdict();
        // A wrong "crosses" is the worse mistake: no audit of paced flows would bring it to light.
        const std::size_t count =
            oracle_.is_cheap() ? (verdict == false ? 4 : 24) : (verdict == true ? 6 : 1);
        std::ranges::copy(sample_paths({{{classes_[from], classes_[to]}}}, count, random_),
                          std::back_inserter(questions));
      }
    }
    oracle_.ask(random_.shuffled(questions));
  }

  // A costly oracle sometimes errs about one host, and a pivot is a dear way to find that out. So
  // the ends of the odd paths are first tested again, each on its own.
  void look_again(Path seed) {
    HostSet suspects;
    for (const auto& row : tally()) {
      for (const Tally& cell : row) {
        for (const Path path : cell.verdict() == true ? cell.clear : cell.crossing)
          suspects = suspects | HostSet{path.from, path.to};
      }
    }
    for (const Path path : oracle_.filler().paths())
      suspects = suspects - HostSet{path.from, path.to};
    if (classes_.size() > 3 || suspects.size() > 2 * glance) return;
    for (const HostIndex host : suspects.list()) {
      oracle_.forget(host);
      const bool is_source = !scan({host}, {seed.to}, true).empty();
      if (is_source == !scan({host}, {seed.from}, false).empty()) continue;
      classes_[class_of(host)].erase(host);
      classes_[class_of(is_source ? seed.from : seed.to)].insert(host);
    }
    std::erase(classes_, HostSet{});
    if (!suspects.empty()) check_class_pairs();
  }

  std::vector<Path> disagreements() {
    std::vector<Path> pivots;
    for (const auto& row : tally()) {
      for (const Tally& cell : row) {
        if (!cell.is_mixed()) continue;
        pivots.push_back(random_.pick(cell.crossing));
        pivots.push_back(random_.pick(cell.clear));
      }
    }
    return random_.sample(std::move(pivots), 8);
  }

  // A pivot's own end has no path to itself, which can set it apart from hosts just like it.
  void absorb_loners() {
    for (std::size_t loner = classes_.size(); loner-- > 0;) {
      if (classes_[loner].size() > 1) continue;
      const Table table = tally();
      for (std::size_t other = 0; other < classes_.size(); ++other) {
        if (other == loner || !alike(table, loner, other)) continue;
        classes_[other] = classes_[other] | classes_[loner];
        classes_.erase(classes_.begin() + static_cast<std::ptrdiff_t>(loner));
        break;
      }
    }
  }

  static bool alike(const Table& table, std::size_t a, std::size_t b) {
    const auto agree = [](const Tally& x, const Tally& y) {
      return !x.verdict() || !y.verdict() || x.verdict() == y.verdict();
    };
    for (std::size_t third = 0; third < table.size(); ++third) {
      if (!agree(table[a][third], table[b][third]) || !agree(table[third][a], table[third][b]))
        return false;
    }
    return agree(table[a][b], table[b][a]);
  }

  PathSet blocks() const {
    const Table table = tally();
    std::map<HostSet, HostSet> sources_by_destinations;
    for (std::size_t from = 0; from < classes_.size(); ++from) {
      HostSet destinations;
      for (std::size_t to = 0; to < classes_.size(); ++to) {
        if (table[from][to].verdict() == true) destinations = destinations | classes_[to];
      }
      if (destinations.empty()) continue;
      HostSet& sources = sources_by_destinations[destinations];
      sources = sources | classes_[from];
    }
    PathSet paths;
    for (const auto& [to, from] : sources_by_destinations) paths.blocks.push_back({from, to});
    return paths;
  }

  Oracle& oracle_;
  const Chart& chart_;
  Random& random_;
  std::vector<HostSet> classes_;
};

}  // namespace

PathSet trace(Oracle& oracle, const Chart& chart, Random& random) {
  return Tracer{oracle, chart, random}.run();
}

std::vector<Path> paths_around(Path pivot, const std::vector<HostIndex>& hosts) {
  std::vector<Path> paths;
  for (const HostIndex end : {pivot.from, pivot.to}) {
    for (const HostIndex host : hosts) {
      if (host == end) continue;
      paths.push_back({end, host});
      paths.push_back({host, end});
    }
  }
  return paths;
}

}  // namespace isobar::mapper

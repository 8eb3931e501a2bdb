#include "sim/graph_file.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "base/error.h"
#include "base/statistics.h"
#include "base/text.h"

namespace isobar::sim {
namespace {

constexpr Bandwidth unrated_cable = megabits(1000);
constexpr Seconds unplaced_cable = 1ms;
constexpr Seconds shortest_cable = 50us;
constexpr Seconds fibre_per_radian = 6371 * 5us;  // The Earth's radius in km, at 200,000 km/s.

Error bad_graph(std::string cause) {
  return {ErrorCode::bad_input, std::move(cause), "correct the GraphML, or export it again"};
}

/// Finds an element's data by the names that the file's keys give them.
class GraphData {
 public:
  explicit GraphData(pugi::xml_node root) {
    for (const pugi::xml_node key : root.children("key"))
      names_[key.attribute("id").value()] = key.attribute("attr.name").value();
  }

  std::string_view text(pugi::xml_node element, std::string_view name) const {
    for (const pugi::xml_node data : element.children("data")) {
      const auto found = names_.find(data.attribute("key").value());
      if (found != names_.end() && found->second == name) return trim(data.text().get());
    }
    return {};
  }

  std::optional<double> number(pugi::xml_node element, std::string_view name) const {
    const std::string_view written = text(element, name);
    if (written.empty()) return std::nullopt;
    const auto value = parse_number<double>(written);
    if (!value || !std::isfinite(*value))
      throw bad_graph(fmt::format("{} is {}, which is not a number", name, quoted(written)));
    return value;
  }

 private:
  std::map<std::string_view, std::string_view> names_;
};

struct GraphNode {
  std::string name;
  std::optional<double> latitude;
  std::optional<double> longitude;
};

std::optional<Seconds> delay_between(const GraphNode& a, const GraphNode& b) {
  if (!a.latitude || !a.longitude || !b.latitude || !b.longitude) return std::nullopt;
  constexpr double degree = std::numbers::pi / 180;
  const double cosine = std::sin(*a.latitude * degree) * std::sin(*b.latitude * degree) +
                        std::cos(*a.latitude * degree) * std::cos(*b.latitude * degree) *
                            std::cos((*a.longitude - *b.longitude) * degree);
  return std::max(shortest_cable, fibre_per_radian * std::acos(std::clamp(cosine, -1.0, 1.0)));
}

/// The label as a valid host name that is not yet taken.
std::string name_for(std::string_view label, std::set<std::string>& taken) {
  constexpr std::size_t longest = 40;
  std::string stem;
  for (const unsigned char letter : label.substr(0, longest)) {
    if (std::isalnum(letter) != 0 || !stem.empty())
      stem += std::isalnum(letter) != 0 ? static_cast<char>(letter) : '_';
  }
  if (stem.empty()) stem = "node";
  std::string name = stem;
  for (int copy = 2; !taken.insert(name).second; ++copy) name = fmt::format("{}.{}", stem, copy);
  return name;
}

class GraphReader {
 public:
  explicit GraphReader(pugi::xml_node root) : data_{root}, graph_{root.child("graph")} {
    std::set<std::string> taken;
    for (const pugi::xml_node node : graph_.children("node")) {
      const std::string_view id = node.attribute("id").value();
      if (!routers_.emplace(id, topology_.add_router()).second)
        throw bad_graph(fmt::format("two nodes have the id {}", quoted(id)));
      const std::string_view label = data_.text(node, "label");
      nodes_.push_back({name_for(label.empty() ? id : label, taken), data_.number(node, "Latitude"),
                        data_.number(node, "Longitude")});
    }
  }

  Platform read(const PlatformChoice& choice, Random& random) {
    lay_cables(choice.link_rate);
    std::vector<Machine> machines;
    const bool is_crowded = !nodes_.empty() && choice.hosts > nodes_.size();
    const std::vector<HostIndex> chosen = is_crowded ? HostSet::first(nodes_.size()).list()
                                                     : choose_hosts(nodes_.size(), choice, random);
    for (const HostIndex node : chosen) {
      const std::string& site = nodes_[node].name;
      const std::size_t count =
          is_crowded ? (choice.hosts + nodes_.size() - 1 - node) / nodes_.size() : 1;
      for (std::size_t number = 1; number <= count; ++number) {
        topology_.add_host(node, choice.host_rate, choice.host_rate);
        machines.push_back({is_crowded ? fmt::format("{}-{}", site, number) : site, site});
      }
    }
    Platform platform = platform_of(std::move(topology_), std::move(machines));
    platform.notes = std::move(notes_);
    return platform;
  }

 private:
  Topology::Router end_of(pugi::xml_node edge, const char* end) const {
    const std::string_view id = edge.attribute(end).value();
    const auto found = routers_.find(id);
    if (found == routers_.end())
      throw bad_graph(fmt::format("an edge has the {} {}, which is no node", end, quoted(id)));
    return found->second;
  }

  void lay_cables(Bandwidth fallback) {
    struct Bundle {
      Bandwidth rated;
      std::size_t unrated = 0;
    };
    std::map<std::pair<Topology::Router, Topology::Router>, Bundle> bundles;
    std::vector<Bandwidth> rates;
    std::size_t unrated = 0;
    for (const pugi::xml_node edge : graph_.children("edge")) {
      Bundle& bundle = bundles[std::minmax({end_of(edge, "source"), end_of(edge, "target")})];
      const Bandwidth rate{data_.number(edge, "LinkSpeedRaw").value_or(0)};
      if (rate < Bandwidth{}) throw bad_graph("an edge has a negative LinkSpeedRaw");
      if (rate > Bandwidth{}) {
        bundle.rated += rates.emplace_back(rate);
      } else {
        ++bundle.unrated;
        ++unrated;
      }
    }
    if (fallback == Bandwidth{}) fallback = rates.empty() ? unrated_cable : median(rates);
    std::size_t unplaced = 0;
    for (const auto& [ends, bundle] : bundles) {
      const Bandwidth rate = bundle.rated + fallback * static_cast<double>(bundle.unrated);
      const auto delay = delay_between(nodes_[ends.first], nodes_[ends.second]);
      if (!delay) ++unplaced;
      topology_.connect(ends.first, ends.second, rate, rate, delay.value_or(unplaced_cable));
    }
    if (unrated > 0)
      notes_.push_back(
          fmt::format("{} with no speed got {}", counted(unrated, "edge"), to_string(fallback)));
    if (unplaced > 0)
      notes_.push_back(fmt::format("{} with no coordinates got {}", counted(unplaced, "edge"),
                                   to_string(unplaced_cable)));
  }

  GraphData data_;
  pugi::xml_node graph_;
  Topology topology_;
  std::map<std::string_view, Topology::Router> routers_;
  std::vector<GraphNode> nodes_;
  std::vector<std::string> notes_;
};

}  // namespace

Platform read_graph(std::string_view text, const PlatformChoice& choice, Random& random) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
  if (!parsed) {
    const std::string_view before = text.substr(0, static_cast<std::size_t>(parsed.offset));
    throw bad_graph(
        fmt::format("line {}: {}", 1 + std::ranges::count(before, '\n'), parsed.description()));
  }
  return GraphReader{document.child("graphml")}.read(choice, random);
}

}  // namespace isobar::sim

#include <fmt/format.h>

#include "base/host_list.h"
#include "formats/exports.h"
#include "network/layout.h"

namespace isobar::formats {
namespace {

/// Writes the group's switches, children first, and returns the name of its own.
std::string write_switch(const network::Map& map, const network::Group& group, int& inner_switches,
                         std::string& text) {
  if (group.children.empty()) {
    text +=
        fmt::format("SwitchName={} Nodes={}\n", group.name, fold_host_list(map.names(group.hosts)));
    return group.name;
  }
  std::vector<std::string> children;
  children.reserve(group.children.size());
  for (const network::Group& child : group.children)
    children.push_back(write_switch(map, child, inner_switches, text));
  std::string name =
      group.hosts == map.all() ? "isobar-root" : fmt::format("isobar-group{}", ++inner_switches);
  text += fmt::format("SwitchName={} Switches={}\n", name, fmt::join(children, ","));
  return name;
}

}  // namespace

std::string map_to_slurm(const network::Map& map) {
  std::string text =
      "# Measured by isobar. Slurm ignores this file if topology.yaml lies beside it.\n";
  int inner_switches = 0;
  write_switch(map, network::group_tree(map), inner_switches, text);
  return text;
}

}  // namespace isobar::formats

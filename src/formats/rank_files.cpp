#include "formats/rank_files.h"

#include <fmt/format.h>

#include "formats/json.h"

namespace isobar::formats {

std::string rank_file(const RankPlan& plan, std::string_view dialect) {
  if (dialect == "json") {
    Json hosts = Json::array();
    for (const auto& [host, site, ranks] : plan.blocks)
      hosts.push_back({{"name", host}, {"site", site}, {"ranks", ranks}});
    return to_text({{"hosts", std::move(hosts)},
                    {"subnet", plan.subnet.empty() ? Json() : Json(plan.subnet)}});
  }
  const bool is_mpich = dialect == "mpich";
  std::string text;
  if (!is_mpich && !plan.subnet.empty())
    text = fmt::format("# Use with: --mca btl_tcp_if_include {}\n", plan.subnet);
  for (const RankPlan::Block& block : plan.blocks)
    text += fmt::format("{}{}{}\n", block.host, is_mpich ? ":" : " slots=", block.ranks);
  return text;
}

}  // namespace isobar::formats

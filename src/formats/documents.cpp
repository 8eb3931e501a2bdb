#include "formats/documents.h"

#include <algorithm>

#include "formats/json.h"
#include "network/outliers.h"

namespace isobar::formats {
namespace {

Json describe_cost(const network::Map& map, const network::TransferCost& cost) {
  return {{"duration_s", cost.duration.count()},
          {"low_s", cost.low.count()},
          {"high_s", cost.high.count()},
          {"limit", cost.limit ? Json(map.links[*cost.limit].name) : Json()},
          {"shares_limit", cost.shares_limit}};
}

}  // namespace

std::string survey_to_json(const mapper::SurveyResult& survey, Bytes budget, Seconds duration) {
  const network::Map& map = survey.map;
  const network::Router router{map};
  Json paths = Json::array();
  for (HostIndex from = 0; from < map.hosts.size(); ++from) {
    for (HostIndex to = 0; to < map.hosts.size(); ++to) {
      if (from == to) continue;
      const auto limit = router.narrowest({from, to});
      paths.push_back(
          {{"from", map.hosts[from].name},
           {"to", map.hosts[to].name},
           {"bandwidth_bps", limit ? Json(map.links[*limit].capacity.bits_per_second) : Json()},
           {"rtt_s", map.round_trip({from, to}).count()},
           {"measured", map.was_measured({from, to})},
           {"relayed", map.relayed.contains({from, to})},
           {"limit", limit ? Json(map.links[*limit].name) : Json()}});
    }
  }
  Json lost = Json::array();
  for (const auto& [name, reason] : survey.lost)
    lost.push_back({{"name", name}, {"reason", reason}});
  return to_text({{"sent_bytes", survey.totals.sent.count},
                  {"budget_bytes", budget.count},
                  {"experiments", survey.totals.experiments},
                  {"duration_s", duration.count()},
                  {"complete", !survey.exhausted && survey.lost.empty()},
                  {"lost", lost},
                  {"outliers", network::find_outliers(map)},
                  {"remarks", map.remarks},
                  {"paths", std::move(paths)}});
}

std::string budget_to_json(std::span<const std::string> hosts,
                           std::span<const mapper::Allowance> allowances) {
  Json document{{"hosts", std::vector(hosts.begin(), hosts.end())},
                {"sent_bytes", 0},
                {"sites", Json::array()}};
  for (const mapper::Allowance& allowance : allowances) {
    if (allowance.name.empty()) {
      document["budget_bytes"] = allowance.limit.count;
    } else {
      document["sites"].push_back(
          {{"name", allowance.name}, {"budget_bytes", allowance.limit.count}});
    }
  }
  return to_text(document);
}

std::string costs_to_json(const network::Map& map, std::span<const network::Transfer> transfers,
                          std::span<const network::TransferCost> costs) {
  Json document = describe_cost(map, network::last_to_finish(costs));
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    Json flow{{"from", map.hosts[transfers[i].path.from].name},
              {"to", map.hosts[transfers[i].path.to].name},
              {"size_bytes", transfers[i].size.count}};
    flow.update(describe_cost(map, costs[i]));
    document["flows"].push_back(std::move(flow));
  }
  return to_text(document);
}

std::string value_to_json(const std::string& key, const std::string& value) {
  return to_text({{key, value}});
}

std::string error_to_json(const Error& error) { return to_text({{"error", describe(error)}}); }

std::string commands_to_json(std::span<const CommandRecord> records) {
  Json list = Json::array();
  for (const CommandRecord& record : records) {
    list.push_back({{"name", record.host},
                    {"status", record.status},
                    {"stdout", record.output},
                    {"stderr", record.errors},
                    {"timed_out", record.timed_out},
                    {"duration_s", record.elapsed.count()},
                    {"cpu_s", record.cpu_time.count()},
                    {"memory_bytes", record.peak_memory.count},
                    {"error", record.failure ? describe(*record.failure) : Json()}});
  }
  return to_text({{"hosts", list}});
}

}  // namespace isobar::formats

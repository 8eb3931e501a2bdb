#include "sim/gossip_study.h"

#include <algorithm>
#include <cmath>

#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>

namespace isobar::sim {
namespace {

constexpr double saturated_slope = 0.01;  // Of GIR, for each refresh added to the expiry.

Json curve_json(const std::vector<Knowledge>& curve) {
  Json points = Json::array();
  for (const Knowledge& point : curve) {
    points.push_back({{"time_s", point.time.count()},
                      {"gir", point.mean},
                      {"giv", point.deviation},
                      {"lir_min", point.least},
                      {"lir_max", point.most},
                      {"running", point.running}});
  }
  return points;
}

Json hosts_json(const Platform& platform, const std::vector<HostTally>& tallies) {
  Json hosts = Json::array();
  for (HostIndex host = 0; host < tallies.size(); ++host) {
    const HostTally& tally = tallies[host];
    hosts.push_back({{"name", platform.hosts[host].name},
                     {"site", platform.hosts[host].site},
                     {"lir", tally.rates > 0 ? Json(tally.rate_sum / tally.rates) : Json{}},
                     {"sent_bytes", tally.sent.count},
                     {"received_bytes", tally.received.count}});
  }
  return hosts;
}

Json run_json(const Platform& platform, const GossipPoint& point, const GossipResult& result) {
  const GossipScenario& scenario = point.scenario;
  const auto rate = [&](Seconds from, Seconds until) {
    const auto mean = mean_of(result.curve, &Knowledge::mean, from, until);
    return mean ? Json(*mean) : Json{};
  };
  const auto busiest = std::ranges::max_element(result.hosts, {}, [](const HostTally& host) {
    return host.sent.count + host.received.count;
  });
  Bytes sent;
  for (const HostTally& host : result.hosts) sent += host.sent;
  Json settings = describe(point);
  settings["hosts"] = platform.hosts.size();
  settings["root"] = result.root;
  if (settings["super_peers"].is_null())
    settings["super_peers"] = std::lround(std::sqrt(platform.hosts.size()));
  Json run{{"settings", settings},
           {"gir", rate(scenario.warm_up, Seconds::max())},
           {"giv", mean_of(result.curve, &Knowledge::deviation, scenario.warm_up).value_or(0)},
           {"sent_bytes", sent.count},
           {"busiest_host", platform.hosts[busiest - result.hosts.begin()].name},
           {"busiest_bytes", busiest->sent.count + busiest->received.count},
           {"messages", result.messages},
           {"undelivered", result.undelivered},
           {"notes", platform.notes}};
  if (scenario.failing > 0) {
    run["gir_before_failure"] = rate(scenario.warm_up, scenario.fail_at);
    run["gir_after_failure"] = rate(scenario.fail_at, Seconds::max());
  }
  if (result.undelivered > 0)
    run["notes"].push_back("some messages were lost, for want of a route or of bandwidth");
  run["curve"] = curve_json(result.curve);
  return run;
}

/// Staleness is nearly in proportion to the refresh, which guides the search.
GossipResult search_refresh(const Platform& platform, GossipScenario& scenario, double wanted,
                            Seed seed) {
  constexpr int most_tries = 8;
  constexpr Seconds shortest = 100ms;
  constexpr double close_enough = 1.03;
  Seconds& refresh = scenario.settings.refresh;
  Seconds enough{};
  Seconds too_long = std::min(scenario.settings.expiry, scenario.duration / 4) * close_enough;
  GossipResult best;
  for (int attempt = 0; attempt < most_tries && enough * close_enough < too_long; ++attempt) {
    const Seconds tried = refresh;
    GossipResult result = run_gossip(platform, scenario, seed);
    const double rate = mean_of(result.curve, &Knowledge::mean, scenario.warm_up).value_or(0);
    (rate >= wanted ? enough : too_long) = tried;
    if (rate >= wanted || enough == 0s) best = std::move(result);
    if (enough == 0s && (tried <= shortest || attempt + 1 == most_tries)) return best;
    const Seconds guess = tried * (1 - wanted) / (1 - rate);
    refresh = std::max({shortest, std::min(guess, too_long / close_enough), enough * close_enough});
    refresh = std::min(refresh, scenario.settings.expiry);
  }
  refresh = enough;
  return best;
}

Json run_point(GossipPoint point, Seed seed, std::optional<double> wanted, bool lists_hosts,
               const Report& report) {
  const Platform platform = load_platform(point.platform, seed);
  const auto show = [&](Seconds time) {
    report(
        fmt::format("Simulated {:.0f} of {:.0f} s", time.count(), point.scenario.duration.count()));
  };
  const GossipResult result = wanted ? search_refresh(platform, point.scenario, *wanted, seed)
                                     : run_gossip(platform, point.scenario, seed, show);
  Json run = run_json(platform, point, result);
  if (lists_hosts) run["hosts"] = hosts_json(platform, result.hosts);
  return run;
}

/// The first run, with the means of all and their 95% intervals in place of its own figures.
Json mean_of_runs(std::span<const Json> runs) {
  Json point = runs.front();
  if (runs.size() == 1) return point;
  const auto count = static_cast<double>(runs.size());
  const double width = quantile(boost::math::students_t{count - 1}, 0.975);
  for (const std::string key :
       {"gir", "giv", "sent_bytes", "busiest_bytes", "gir_before_failure", "gir_after_failure"}) {
    if (!point.contains(key) || point[key].is_null()) continue;
    double mean = 0;
    for (const Json& run : runs) mean += run[key].get<double>() / count;
    double variance = 0;
    for (const Json& run : runs)
      variance += std::pow(run[key].get<double>() - mean, 2) / (count - 1);
    const double margin = width * std::sqrt(variance / count);
    point[key] = key.ends_with("_bytes") ? Json(std::llround(mean)) : Json(mean);
    point["intervals"][key] = {mean - margin, mean + margin};
  }
  for (std::size_t i = 0; i < point["curve"].size(); ++i) {
    for (const char* key : {"gir", "giv", "lir_min", "lir_max"}) {
      double mean = 0;
      for (const Json& run : runs) mean += run["curve"][i][key].get<double>() / count;
      point["curve"][i][key] = mean;
    }
  }
  return point;
}

/// The R past which a longer expiry hardly helps. Null if the series does not get that far.
Json saturation_of(Series series) {
  const auto ratio = [](const Json* point) { return (*point)["settings"]["ratio"].get<double>(); };
  std::ranges::sort(series.points, {}, ratio);
  Json found;
  for (std::size_t i = series.points.size(); i-- > 1;) {
    const Json* low = series.points[i - 1];
    const Json* high = series.points[i];
    const double gain = (*high)["gir"].get<double>() - (*low)["gir"].get<double>();
    if (gain > saturated_slope * (ratio(high) - ratio(low))) break;
    found = ratio(low);
  }
  return found;
}

Json advice_from(const Json& points, double wanted) {
  const Json* cheapest = nullptr;
  for (const Json& point : points) {
    if (point["gir"] < wanted) continue;
    if (cheapest == nullptr || point["sent_bytes"] < (*cheapest)["sent_bytes"]) cheapest = &point;
  }
  if (cheapest == nullptr) {
    throw Error{ErrorCode::bad_input, fmt::format("no refresh gives a GIR of {}", wanted),
                "allow a longer --expiry, try another --policy, or want less"};
  }
  Json advice{{"wanted_gir", wanted},
              {"gir", (*cheapest)["gir"]},
              {"sent_bytes", (*cheapest)["sent_bytes"]}};
  for (const char* key : {"policy", "refresh_s", "expiry_s"})
    advice[key] = (*cheapest)["settings"][key];
  return advice;
}

Bytes memory_for(const GossipPoint& point) {
  constexpr std::uint64_t per_pair = 40;
  const std::uint64_t hosts = std::max(point.platform.hosts, point.platform.usual_hosts);
  return {per_pair * hosts * hosts};
}

}  // namespace

Json study_gossip(const Sweep& sweep, const StudyOptions& options) {
  std::vector<Run> runs;
  Bytes memory;
  for (const GossipPoint& point : sweep.points) {
    memory = std::max(memory, memory_for(point));
    for (std::uint64_t seed = options.seed; seed < std::uint64_t{options.seed} + options.seeds;
         ++seed) {
      runs.push_back(
          {point.platform.source, std::bind_front(run_point, point, Seed{seed}, options.wanted_rate,
                                                  sweep.points.size() * options.seeds == 1)});
    }
  }
  const std::vector<Json> results = run_apart(runs, memory);

  Json points = Json::array();
  for (std::size_t first = 0; first < results.size(); first += options.seeds)
    points.push_back(mean_of_runs(std::span{results}.subspan(first, options.seeds)));
  Json study = points.size() == 1 ? points.front() : Json{{"notes", Json::array()}};
  study["seed"] = options.seed;
  study["seeds"] = options.seeds;
  if (options.wanted_rate) study["advice"] = advice_from(points, *options.wanted_rate);
  if (points.size() == 1) return study;

  for (const Json& point : points) {
    for (const Json& note : point["notes"]) {
      if (std::count(study["notes"].begin(), study["notes"].end(), note) == 0)
        study["notes"].push_back(note);
    }
  }
  study["varied"] = sweep.varied;
  study["points"] = std::move(points);
  const std::string axis = axis_of(study);
  if (options.wanted_rate || (axis != "ratio" && axis != "expiry_s")) return study;
  Json saturation = Json::array();
  for (const Series& series : series_of(study))
    saturation.push_back({{"series", series.label}, {"ratio", saturation_of(series)}});
  study["saturation"] = std::move(saturation);
  return study;
}

std::string axis_of(const Json& study) {
  if (!study.contains("points")) return "";
  const std::string last = study["varied"].back();
  return study["points"].front()["settings"][last].is_number() ? last : "";
}

std::vector<Series> series_of(const Json& study) {
  if (!study.contains("points")) return {{study["settings"]["policy"], {&study}}};
  const std::string axis = axis_of(study);
  std::vector<Series> all;
  for (const Json& point : study["points"]) {
    const Json& settings = point["settings"];
    std::vector<std::string> parts;
    for (const std::string key : study["varied"]) {
      if (key == axis) continue;
      parts.push_back(settings[key].is_string()
                          ? settings[key].get<std::string>()
                          : fmt::format("{} {}", key, settings[key].get<double>()));
    }
    if (parts.empty()) parts.push_back(settings["policy"]);
    const std::string label = fmt::format("{}", fmt::join(parts, ", "));
    auto series = std::ranges::find(all, label, &Series::label);
    if (series == all.end()) series = all.insert(series, {label});
    series->points.push_back(&point);
  }
  return all;
}

}  // namespace isobar::sim

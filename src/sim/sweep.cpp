#include "sim/sweep.h"

#include <array>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>

#include "base/text.h"
#include "sim/commands.h"

namespace isobar::sim {
namespace {

using Text = std::string_view;

constexpr std::size_t most_sweep_points = 10'000;
constexpr std::size_t most_sites = 2000;
constexpr Seconds longest_run = 24h * 30;

double number_between(Text text, double least, double most) {
  const std::optional<double> number = parse_number<double>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw Error{ErrorCode::bad_input, fmt::format("{} is out of range, or no number", quoted(text)),
              fmt::format("give one from {} to {}", least, most)};
}

std::uint32_t whole_between(Text text, double least, double most) {
  const double number = number_between(text, least, most);
  if (number == std::floor(number)) return static_cast<std::uint32_t>(number);
  throw Error{ErrorCode::bad_input, fmt::format("{} is not whole", quoted(text)), "round it"};
}

void set_duration(GossipPoint& point, Text text) {
  GossipScenario& scenario = point.scenario;
  scenario.duration = parse_time(text);
  if (scenario.duration <= scenario.warm_up * 1.1) scenario.warm_up = scenario.duration / 2;
  scenario.fail_at = (scenario.warm_up + scenario.duration) / 2;
}

void set_failing(GossipPoint& point, Text text) {
  point.scenario.failing = text.ends_with('%')
                               ? number_between(text.substr(0, text.size() - 1), 0, 100) / 100
                               : number_between(text, 0, 1);
}

void set_victims(GossipPoint& point, Text text) {
  if (text != "random" && text != "busiest")
    throw Error{ErrorCode::bad_input, fmt::format("{} is unknown", quoted(text)),
                "choose random or busiest"};
  point.scenario.fails_busiest = text == "busiest";
}

Bytes message_part(Text text) {
  constexpr Bytes largest{1'000'000};
  if (const Bytes size = parse_size(text); size <= largest) return size;
  throw Error{ErrorCode::bad_input, fmt::format("{} is too large", quoted(text)),
              "give at most 1MB"};
}

constexpr auto all_knobs = std::to_array<Knob>({
    {"--policy", "policy", "Who tells whom (default: adaptive)",
     [](GossipPoint& p, Text text) { p.scenario.settings.policy = text; }},
    {"--platform", "platform",
     "SimGrid XML, GraphML, a saved map, or clique, ring, tree or exponential (default)",
     [](GossipPoint& p, Text text) { p.platform.source = text; }},
    {"--root", "root", "The top host of hierarchical (default: the first of the largest site)",
     [](GossipPoint& p, Text text) { p.scenario.settings.root = text; }},
    {"--victims", "victims", "Who fails: random (default), or busiest, which takes the heads",
     set_victims},
    {"--hosts", "hosts", "How many (default: those of the file, up to 1000)",
     [](GossipPoint& p, Text text) {
       p.platform.hosts = whole_between(text, 1, PlatformChoice::most_hosts);
     }},
    {"--sites", "sites", "Of a clique, ring or tree (default: the square root of the hosts)",
     [](GossipPoint& p, Text text) { p.platform.sites = whole_between(text, 1, most_sites); }},
    {"--alpha", "alpha", "Of an exponential network (default: 0.2)",
     [](GossipPoint& p, Text text) { p.platform.alpha = number_between(text, 0.001, 1); }},
    {"--host-rate", "host_rate_bps", "In a graph or a generator (default: 1Gbit)",
     [](GossipPoint& p, Text text) { p.platform.host_rate = parse_capacity(text); }},
    {"--link-rate", "link_rate_bps", "Between routers, where no file says (default: 10Gbit)",
     [](GossipPoint& p, Text text) { p.platform.link_rate = parse_capacity(text); }},
    {"--header-size", "header_bytes", "Of each message (default: 64B)",
     [](GossipPoint& p, Text text) { p.scenario.header = message_part(text); }},
    {"--resource-size", "resource_bytes", "For each host that a message tells of (default: 64B)",
     [](GossipPoint& p, Text text) { p.scenario.resource = message_part(text); }},
    {"--duration", "duration_s", "Of simulated time (default: 1000s)", set_duration},
    {"--warm-up", "warm_up_s", "Left out of the means (default: 100s, or half of a shorter run)",
     [](GossipPoint& p, Text text) { p.scenario.warm_up = parse_time(text); }},
    {"--fail", "failing", "The part of the hosts that fail, as in 10%", set_failing},
    {"--fail-at", "fail_at_s", "When (default: halfway after the warm-up)",
     [](GossipPoint& p, Text text) { p.scenario.fail_at = parse_time(text); }},
    {"--downtime", "downtime_s", "How long until they return (default: never)",
     [](GossipPoint& p, Text text) { p.scenario.downtime = parse_time(text); }},
    {"--super-peers", "super_peers", "How many (default: the square root of the hosts)",
     [](GossipPoint& p, Text text) {
       p.scenario.settings.super_peers = whole_between(text, 1, PlatformChoice::most_hosts);
     }},
    {"--refresh", "refresh_s", "How often records are renewed (default: 10s)",
     [](GossipPoint& p, Text text) { p.scenario.settings.refresh = parse_time(text); }},
    {"--expiry", "expiry_s", "How long they count (default: 150s)",
     [](GossipPoint& p, Text text) { p.scenario.settings.expiry = parse_time(text); }},
    {"--ratio", "ratio", "R, the expiry in refreshes, in place of --expiry",
     [](GossipPoint& p, Text text) {
       p.scenario.settings.expiry = p.scenario.settings.refresh * number_between(text, 1, 1e6);
     }},
});

/// `a,b`, where one may be a range of whole numbers, such as `1..30`. A file's name is left whole.
std::vector<std::string> values_in(const std::string& list) {
  if (std::filesystem::is_regular_file(list)) return {list};
  std::vector<std::string> values;
  for (const Text item : split(list, ',')) {
    const std::vector<Text> ends = split(item, "..");
    const auto first = parse_number<std::uint16_t>(ends.front());
    const auto last = parse_number<std::uint16_t>(ends.back());
    if (ends.size() != 2 || !first || !last || *first > *last) {
      values.emplace_back(trim(item));
      continue;
    }
    for (int value = *first; value <= *last; ++value) values.push_back(std::to_string(value));
  }
  return values;
}

void check_point(const GossipPoint& point) {
  const GossipScenario& scenario = point.scenario;
  gossip::make_policy(scenario.settings, Seed{});
  if (scenario.duration < 1s || scenario.duration > longest_run)
    throw Error{ErrorCode::bad_input, "the duration is out of range", "give from 1s to 30d"};
  if (scenario.warm_up > 0.95 * scenario.duration) {
    throw Error{ErrorCode::bad_input, "the warm-up would leave nothing to measure",
                "give a longer --duration, or a shorter --warm-up"};
  }
  if (scenario.failing > 0 && scenario.fail_at >= scenario.duration) {
    throw Error{ErrorCode::bad_input, "the hosts would fail after the end",
                "give an earlier --fail-at, or a longer --duration"};
  }
}

}  // namespace

std::span<const Knob> knobs() { return all_knobs; }

Sweep plan_sweep(const std::map<std::string, std::string>& lists) {
  Sweep sweep{.points = {{}}};
  set_duration(sweep.points.front(), "1000s");
  for (const Knob& knob : knobs()) {
    const auto list = lists.find(knob.option);
    if (list == lists.end() || list->second.empty()) continue;
    const std::vector<std::string> values = values_in(list->second);
    if (values.size() > 1) sweep.varied.emplace_back(knob.key);
    if (values.size() * sweep.points.size() > most_sweep_points) {
      throw Error{ErrorCode::bad_input,
                  fmt::format("the sweep has over {} points", most_sweep_points),
                  "give fewer values"};
    }
    try {
      for (const GossipPoint& point : std::exchange(sweep.points, {})) {
        for (const std::string& value : values) knob.set(sweep.points.emplace_back(point), value);
      }
    } catch (const Error& error) {
      throw error.within(knob.option);
    }
  }
  for (const GossipPoint& point : sweep.points) check_point(point);
  return sweep;
}

Json describe(const GossipPoint& point) {
  const auto& [platform, scenario] = point;
  const gossip::Settings& settings = scenario.settings;
  const auto given = [](auto value) { return value > 0 ? Json(value) : Json{}; };
  return {{"policy", settings.policy},
          {"platform", platform.source},
          {"hosts", given(platform.hosts)},
          {"sites", given(platform.sites)},
          {"alpha", platform.alpha},
          {"host_rate_bps", platform.host_rate.bits_per_second},
          {"link_rate_bps", given(platform.link_rate.bits_per_second)},
          {"refresh_s", settings.refresh.count()},
          {"expiry_s", settings.expiry.count()},
          {"ratio", settings.expiry / settings.refresh},
          {"root", settings.root},
          {"super_peers", given(settings.super_peers)},
          {"duration_s", scenario.duration.count()},
          {"warm_up_s", scenario.warm_up.count()},
          {"header_bytes", scenario.header.count},
          {"resource_bytes", scenario.resource.count},
          {"failing", scenario.failing},
          {"victims", scenario.fails_busiest ? "busiest" : "random"},
          {"fail_at_s", scenario.fail_at.count()},
          {"downtime_s", scenario.downtime ? Json(scenario.downtime->count()) : Json{}}};
}

}  // namespace isobar::sim

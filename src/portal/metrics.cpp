#include "portal/metrics.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "directory/status.h"
#include "formats/json.h"
#include "portal/runner.h"

namespace isobar::portal {
namespace {

using formats::Json;

constexpr std::size_t most_metered_hosts = 2500;
constexpr std::size_t most_metered_links = 6000;
constexpr std::size_t most_metered_properties = 8;
constexpr double bytes_per_bit = 1.0 / 8;

/// A number of a JSON document, as a metric.
struct Gauge {
  const char* key;
  const char* name;
  const char* help;
  double factor = 1;
};

constexpr auto host_gauges = std::to_array<Gauge>({
    {"age_s", "host_record_age_seconds", "Time since the host last confirmed its readings."},
    {"cpus", "host_cpus", "Processors that the agent may use."},
    {"cpu_available", "host_cpu_available_ratio", "Forecast share of a core for a new process."},
    {"load", "host_load", "One-minute load average."},
    {"memory_total_bytes", "host_memory_total_bytes", "Memory that the agent may use."},
    {"memory_free_bytes", "host_memory_free_bytes", "Free memory, cached files included."},
    {"disk_total_bytes", "host_disk_total_bytes", "Size of the agent's file system."},
    {"disk_free_bytes", "host_disk_free_bytes", "Room on the agent's file system."},
    {"sending_bps", "host_sending_bytes_per_second", "Lasting traffic out.", bytes_per_bit},
    {"receiving_bps", "host_receiving_bytes_per_second", "Lasting traffic in.", bytes_per_bit},
    {"slots", "host_slots", "Commands that the host should run at once."},
    {"running", "host_running_commands", "Commands that the agent is running."},
});

constexpr auto link_gauges = std::to_array<Gauge>({
    {"capacity_bps", "link_capacity_bytes_per_second", "Forecast TCP goodput.", bytes_per_bit},
    {"age_s", "link_measurement_age_seconds", "Time since the link was measured."},
});

constexpr auto use_gauges = std::to_array<Gauge>({
    {"used_bps", "link_used_bytes_per_second", "Copies and other lasting traffic.", bytes_per_bit},
    {"reserved_bps", "link_reserved_bytes_per_second", "Set aside for now.", bytes_per_bit},
});

std::string label(std::string_view name, std::string_view value) {
  std::string escaped;
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return fmt::format(R"({}="{}")", name, printable(escaped));
}

std::string label_of(const char* name, const Json& object, const char* key) {
  return label(name, object.at(key).get<std::string>());
}

/// Keeps each family's samples together.
class Exposition {
 public:
  void add(std::string_view name, std::string_view help, std::string_view labels, double value) {
    std::string& family = families_[name];
    if (family.empty())
      family = fmt::format("# HELP isobar_{0} {1}\n# TYPE isobar_{0} gauge\n", name, help);
    family += labels.empty() ? fmt::format("isobar_{} {}\n", name, value)
                             : fmt::format("isobar_{}{{{}}} {}\n", name, labels, value);
  }

  void add(std::span<const Gauge> gauges, std::string_view labels, const Json& object) {
    for (const Gauge& gauge : gauges)
      add(gauge.name, gauge.help, labels, gauge.factor * object.value(gauge.key, 0.0));
  }

  std::string text() const {
    std::string text;
    for (const auto& [name, family] : families_) text += family;
    return text;
  }

 private:
  std::map<std::string_view, std::string> families_;
};

/// Null if the command fails.
Json document_of(const std::string& command) {
  const Answer answer = ask_isobar({command}, 4s);
  return answer.status == 200 ? Json::parse(answer.document) : Json();
}

void add_host(Exposition& metrics, const Json& host) {
  const std::string labels = label_of("host", host, "name") + "," + label_of("site", host, "site");
  const bool answers = host.at("state") == "alive" || host.at("state") == "suspect";
  metrics.add("host_up", "Whether the host is alive, or only suspect.", labels, answers ? 1 : 0);
  if (!answers) return;
  metrics.add(host_gauges, labels, host);
  for (const auto& [key, value] : host.items()) {
    if (value.is_number() && directory::is_metric_name(key))
      metrics.add("host_custom", "A metric from the host's settings.",
                  labels + "," + label("name", key), value.get<double>());
  }
  std::size_t count = 0;
  for (const auto& [key, value] : host.at("properties").items()) {
    if (++count > most_metered_properties) break;
    metrics.add("host_property_info", "A property of the host.",
                fmt::format("{},{},{}", labels, label("key", key),
                            label("value", value.get<std::string>())),
                1);
  }
}

void add_omitted(Exposition& metrics, std::string_view kind, std::size_t count, std::size_t most) {
  metrics.add("omitted", "Hosts or links past the bound on series.", label("kind", kind),
              static_cast<double>(count - std::min(count, most)));
}

void add_hosts(Exposition& metrics, const Json& hosts) {
  std::map<std::string, double> states{{"alive", 0}, {"suspect", 0}, {"dead", 0}, {"left", 0}};
  std::size_t members = 0;
  for (const Json& host : hosts) {
    ++states[host.at("state").get<std::string>()];
    if (host.at("state") != "left" && ++members <= most_metered_hosts) add_host(metrics, host);
  }
  for (const auto& [state, count] : states)
    metrics.add("hosts", "Hosts in each state.", label("state", state), count);
  add_omitted(metrics, "hosts", members, most_metered_hosts);
}

void add_links(Exposition& metrics, const Json& map, const Json& traffic) {
  metrics.add("map_surveyed_timestamp_seconds", "When the map was made.", "",
              map.at("surveyed_at_s").get<double>());
  metrics.add("map_outliers", "Hosts that are much slower than their neighbours.", "",
              static_cast<double>(map.at("outliers").size()));
  std::map<std::uint32_t, const Json*> uses;
  for (const Json& use : traffic.at("links")) uses[use.at("id").get<std::uint32_t>()] = &use;
  std::vector<const Json*> links;
  for (const Json& link : map.at("links")) links.push_back(&link);
  std::ranges::stable_partition(links,
                                [](const Json* link) { return link->at("kind") == "shared"; });
  add_omitted(metrics, "links", links.size(), most_metered_links);
  links.resize(std::min(links.size(), most_metered_links));
  const Json unused = Json::object();
  for (const Json* link : links) {
    const auto id = link->at("id").get<std::uint32_t>();
    const std::string labels = fmt::format(R"(id="{}",{},{})", id, label_of("link", *link, "name"),
                                           label_of("kind", *link, "kind"));
    metrics.add(link_gauges, labels, *link);
    metrics.add(use_gauges, labels, uses.contains(id) ? *uses[id] : unused);
  }
}

}  // namespace

std::string gather_metrics() {
  Exposition metrics;
  const Json hosts = document_of("hosts");
  metrics.add("up", "Whether the portal reaches the grid.", "", hosts.is_null() ? 0 : 1);
  if (hosts.is_null()) return metrics.text();
  add_hosts(metrics, hosts.at("hosts"));
  const Json traffic = document_of("traffic");
  if (traffic.is_null()) return metrics.text();
  metrics.add("copies", "Copies under way.", "", static_cast<double>(traffic.at("copies").size()));
  if (const Json map = document_of("map"); !map.is_null()) add_links(metrics, map, traffic);
  return metrics.text();
}

}  // namespace isobar::portal

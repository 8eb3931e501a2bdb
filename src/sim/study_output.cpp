#include "sim/study_output.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "formats/csv.h"
#include "sim/gossip_study.h"
#include "sim/line_chart.h"

namespace isobar::sim {
namespace {

/// With the unit that its key ends in.
std::string shown(const Json& object, std::string_view key) {
  const Json& value = object[std::string{key}];
  if (value.is_null()) return "-";
  if (value.is_string()) return printable(value.get<std::string>());
  const double number = value;
  if (key.ends_with("_s")) return fmt::format("{:.4g} s", number);
  if (key.ends_with("_bps")) return to_string(Bandwidth{number});
  if (key.ends_with("_bytes")) return to_string(Bytes{static_cast<std::uint64_t>(number)});
  return key.starts_with("gi") ? fmt::format("{:.3f}", number) : fmt::format("{:.5g}", number);
}

std::pair<double, double> interval_of(const Json& point, const char* key) {
  if (!point.contains("intervals")) return {point[key], point[key]};
  return {point["intervals"][key][0], point["intervals"][key][1]};
}

std::string settings_text(const Json& settings, const Json& varied) {
  const auto is_fixed = [&](const char* key) {
    return std::count(varied.begin(), varied.end(), key) == 0;
  };
  std::vector<std::string> parts;
  const auto add = [&](const char* key, std::string_view label, bool applies = true) {
    if (applies && is_fixed(key))
      parts.push_back(fmt::format("{} {}", label, shown(settings, key)));
  };
  const auto may_be = [&](const char* key, const char* value) {
    return !is_fixed(key) || settings[key] == value;
  };
  add("policy", "policy");
  add("root", "three levels under", may_be("policy", "hierarchical"));
  add("super_peers", "super-peers", may_be("policy", "super-peer"));
  add("hosts", "hosts");
  add("platform", "network");
  add("alpha", "alpha", may_be("platform", "exponential"));
  add("refresh_s", "refresh");
  add("expiry_s", "expiry", is_fixed("ratio") && is_fixed("refresh_s"));
  add("ratio", "R", is_fixed("expiry_s") && is_fixed("refresh_s"));
  add("header_bytes", "header");
  add("resource_bytes", "resource");
  add("duration_s", "duration");
  add("warm_up_s", "warm-up");
  const bool fails = settings["failing"] > 0 || !is_fixed("failing");
  add("failing", "failing", fails);
  add("victims", "victims", fails);
  add("fail_at_s", "at", fails);
  add("downtime_s", "for", fails && !settings["downtime_s"].is_null());
  return fmt::format("Settings: {}.\n\n", fmt::join(parts, ", "));
}

std::string points_table(const Json& points, const std::vector<std::string>& keys) {
  const bool fails = std::any_of(points.begin(), points.end(), [](const Json& point) {
    return point.contains("gir_after_failure");
  });
  std::vector<std::string> headings = keys;
  headings.insert(headings.end(), {"GIR", "GIV", "Sent", "Busiest host"});
  if (fails) headings.insert(headings.end(), {"GIR before", "GIR after"});
  cli::Table table{std::string(keys.size(), 'l') + std::string(headings.size() - keys.size(), 'r'),
                   headings};
  for (const Json& point : points) {
    std::vector<std::string> cells;
    for (const std::string& key : keys) cells.push_back(shown(point["settings"], key));
    const auto [low, high] = interval_of(point, "gir");
    cells.push_back(shown(point, "gir") + (point.contains("intervals")
                                               ? fmt::format(" ± {:.3f}", (high - low) / 2)
                                               : ""));
    for (const char* key : {"giv", "sent_bytes", "busiest_bytes"})
      cells.push_back(shown(point, key));
    if (point.contains("gir_after_failure"))
      cells.insert(cells.end(),
                   {shown(point, "gir_before_failure"), shown(point, "gir_after_failure")});
    table.add(std::move(cells));
  }
  return table.text();
}

std::string csv_of(const Json& rows) {
  std::string text;
  const auto add_line = [&](const Json& row, bool is_heading) {
    std::vector<std::string> cells;
    for (const auto& [key, value] : row.items()) {
      if (is_heading) {
        cells.push_back(key);
      } else {
        cells.push_back(value.is_string() ? formats::text_cell(value.get<std::string>())
                                          : (value.is_null() ? "" : value.dump()));
      }
    }
    text += fmt::format("{}\n", fmt::join(cells, ","));
  };
  add_line(rows.front(), true);
  for (const Json& row : rows) add_line(row, false);
  return text;
}

}  // namespace

std::string study_text(const Json& study) {
  const Json points = study.contains("points") ? study["points"] : Json::array({study});
  Json varied = study.value("varied", Json::array());
  if (study.contains("advice")) varied.push_back("refresh_s");
  std::string text =
      settings_text(points.front()["settings"], varied) + points_table(points, varied);
  if (study["seeds"] > 1)
    text += fmt::format("\nMeans of {}, with the 95% interval of GIR.\n",
                        counted(study["seeds"], "seed"));
  for (const Json& series : study.value("saturation", Json::array())) {
    text += fmt::format("\n{}: GIR {}.", shown(series, "series"),
                        series["ratio"].is_null() ? "is still rising"
                                                  : "saturates at R = " + shown(series, "ratio"));
  }
  if (study.contains("advice")) {
    const Json& advice = study["advice"];
    text += fmt::format(
        "\nThe cheapest way to a GIR of {}:\n  isobar gossip set {} --refresh {:.4g}s --expiry "
        "{:g}s",
        advice["wanted_gir"].get<double>(), shown(advice, "policy"),
        advice["refresh_s"].get<double>(), advice["expiry_s"].get<double>());
  }
  return text.ends_with('\n') ? text : text + "\n";
}

std::string study_csv(const Json& study) {
  if (!study.contains("points")) return csv_of(study["curve"]);
  Json rows = Json::array();
  for (const Json& point : study["points"]) {
    Json row = point["settings"];
    for (const char* key : {"gir", "giv", "sent_bytes", "busiest_bytes"}) {
      const auto [low, high] = interval_of(point, key);
      row[key] = point[key];
      row[fmt::format("low_{}", key)] = low;
      row[fmt::format("high_{}", key)] = high;
    }
    for (const char* key : {"gir_before_failure", "gir_after_failure"})
      row[key] = point.value(key, Json{});
    rows.push_back(std::move(row));
  }
  return csv_of(rows);
}

std::string study_svg(const Json& study) {
  const std::string axis = axis_of(study);
  std::vector<ChartLine> lines;
  for (const Series& series : series_of(study)) {
    std::vector<ChartPoint>& drawn = lines.emplace_back(ChartLine{series.label}).points;
    if (axis.empty()) {
      for (const Json& point : (*series.points.front())["curve"])
        drawn.push_back({point["time_s"], point["gir"], point["lir_min"], point["lir_max"]});
      continue;
    }
    for (const Json* point : series.points) {
      const auto [low, high] = interval_of(*point, "gir");
      drawn.push_back({(*point)["settings"][axis], (*point)["gir"], low, high});
    }
  }
  return draw_chart(std::move(lines), axis.empty() ? "time_s" : (axis == "ratio" ? "R" : axis),
                    "GIR");
}

}  // namespace isobar::sim

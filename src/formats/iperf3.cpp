#include "formats/iperf3.h"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace isobar::formats {
namespace {

using nlohmann::json;

constexpr double shortest_interval = 0.1;  // Of the usual; a run's last moment gives a wild rate.

std::optional<double> number_at(const json& document, const std::string& pointer) {
  const json::json_pointer path{pointer};
  if (!document.contains(path) || !document[path].is_number()) return std::nullopt;
  const double number = document[path];
  return forecast::is_usable(number) ? std::optional{number} : std::nullopt;
}

/// Folds streamed events into runs, and drops a run that was printed twice.
std::vector<json> runs_of(std::vector<json> documents) {
  std::vector<json> runs;
  for (json& document : documents) {
    const std::string event = document.value("event", "");
    if (event.empty()) {
      const auto start = [](const json& run) {
        return number_at(run, "/start/timestamp/timesecs");
      };
      if (!runs.empty() && start(document) && start(document) == start(runs.back()))
        runs.pop_back();
      runs.push_back(std::move(document));
      continue;
    }
    if (runs.empty() || event == "start") runs.push_back(json::object());
    if (event == "interval") {
      runs.back()["intervals"].push_back(std::move(document["data"]));
    } else {
      runs.back()[event] = std::move(document["data"]);
    }
  }
  return runs;
}

WallTime start_of(const json& run) {
  return WallTime{Seconds{number_at(run, "/start/timestamp/timesecs").value_or(0)}};
}

/// `direction` is empty, or the suffix of the keys for the way back in a two-way run.
forecast::Series interval_rates(const json& run, const std::string& direction) {
  forecast::Series rates;
  if (!run.contains("intervals")) return rates;
  const double usual = number_at(run, "/intervals/0/sum/seconds").value_or(0);
  for (const json& interval : run["intervals"]) {
    if (!interval.contains("sum" + direction)) continue;
    const json& sum = interval["sum" + direction];
    const std::optional<double> rate = number_at(sum, "/bits_per_second");
    if (!rate || sum.value("omitted", false) ||
        number_at(sum, "/seconds").value_or(usual) < shortest_interval * usual)
      continue;
    rates.push_back({start_of(run) + Seconds{sum.at("end").get<double>()}, *rate});
  }
  // The zeros at the end of a failed run are the failure, not the path's rate.
  const bool is_failed =
      run.contains("error") ||
      std::ranges::count(rates, 0.0, &forecast::Sample::value) == std::ssize(rates);
  while (is_failed && !rates.empty() && rates.back().value == 0) rates.pop_back();
  return rates;
}

/// What the receiver got. A sending server, and old UDP runs, know only what was sent.
forecast::Series goodput(const json& run, const std::string& direction) {
  if (run.contains("error")) return {};
  for (const std::string sum : {"/end/sum_received", "/end/sum", "/end/sum_sent"}) {
    const double rate = number_at(run, sum + direction + "/bits_per_second").value_or(0);
    const double lost =
        sum == "/end/sum" ? number_at(run, sum + direction + "/lost_percent").value_or(0) : 0;
    if (rate > 0) return {{start_of(run), rate * (1 - lost / 100)}};
  }
  return {};
}

std::string failure_of(const json& run) {
  return run.contains("error")
             ? fmt::format("failed with {}", quoted(run["error"].get<std::string>()))
             : "measured nothing";
}

bool shows_sending_rate(const json& run) {
  return run.value("/start/test_start/protocol"_json_pointer, "") == "UDP" &&
         !number_at(run, "/intervals/0/sum/jitter_ms");
}

}  // namespace

bool is_iperf3(const json& document) {
  return document.contains("intervals") || document.contains("event") ||
         (document.contains("error") && !document.contains("status"));
}

SeriesFile read_iperf3(std::vector<json> documents, const ReadingHints& hints) {
  const std::vector<json> runs = runs_of(std::move(documents));
  const auto read = runs.size() > 1 || hints.one_sample_per_run ? goodput : interval_rates;
  NamedSeries forth{.name = "bandwidth_bps", .unit = "bit/s"};
  NamedSeries back{.name = "reverse_bandwidth_bps", .unit = "bit/s"};
  SeriesFile file;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const forecast::Series samples = read(runs[i], "");
    std::ranges::copy(samples, std::back_inserter(forth.samples));
    std::ranges::copy(read(runs[i], "_bidir_reverse"), std::back_inserter(back.samples));
    if (samples.empty()) {
      file.notes.push_back(fmt::format("run {} {} and is left out", i + 1, failure_of(runs[i])));
    } else if (runs[i].contains("error")) {
      file.notes.push_back(
          fmt::format("the run {}; only the intervals before that are read", failure_of(runs[i])));
    }
  }
  if (forth.samples.empty()) {
    throw Error{ErrorCode::incomplete, fmt::format("the iperf3 run {}", failure_of(runs[0])),
                "check that the server is up and reachable, and run it again"};
  }
  if (read == interval_rates && shows_sending_rate(runs[0]))
    file.notes.emplace_back(
        "these are the rates at which UDP was sent; the receiver's file has those that arrived");
  file.series.push_back(std::move(forth));
  if (!back.samples.empty()) file.series.push_back(std::move(back));
  return file;
}

std::map<std::string, double> iperf3_figures(std::string_view output) {
  const SeriesFile file = read_series(output, {.one_sample_per_run = true});
  std::map<std::string, double> figures{{"bandwidth_bps", file.series.at(0).samples.at(0).value}};
  const json run = json::parse(output, nullptr, false);
  if (const auto sent = number_at(run, "/end/sum_sent/bytes")) figures["sent_bytes"] = *sent;
  if (const auto resent = number_at(run, "/end/sum_sent/retransmits"))
    figures["lost_segments"] = *resent;
  if (const auto least = number_at(run, "/end/streams/0/sender/min_rtt"))
    figures["loaded_rtt_s"] = *least * 1e-6;
  return figures;
}

}  // namespace isobar::formats

#include <fmt/chrono.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "client/history.h"
#include "formats/documents.h"
#include "formats/series_json.h"

namespace isobar::cli {
namespace {

using client::Client;
using client::Home;

constexpr std::size_t shown_samples = 20;

std::string with_unit(std::string_view series, double value) {
  if (series.ends_with("_bps")) return to_string(Bandwidth{value});
  if (series.ends_with("_bytes")) return to_string(Bytes{static_cast<std::uint64_t>(value)});
  return series.ends_with("_s") ? to_string(Seconds{value}) : fmt::format("{:.3g}", value);
}

int history(const std::string& host, const std::string& series, Output output) {
  Client client{Home::from_environment()};
  if (series.empty()) {
    const std::vector<std::string> names = client::series_names(client, host);
    if (output == Output::json) print(formats::names_to_json("series", names));
    for (const std::string& name : names) {
      if (output == Output::text) print(printable(name) + "\n");
    }
    return 0;
  }
  const forecast::Series samples = client::history(client, host, series);
  if (output == Output::json) {
    print(formats::history_to_json(samples));
    return 0;
  }
  Table table{"lr", {"TIME", "VALUE"}};
  for (const auto& [time, value] :
       std::span{samples}.last(std::min(samples.size(), shown_samples))) {
    table.add({fmt::format("{:%F %T}", fmt::localtime(static_cast<std::time_t>(
                                           time.time_since_epoch().count()))),
               with_unit(series, value)});
  }
  const forecast::Forecast next = forecast::forecast_of(samples);
  print(fmt::format("{}\nForecast from {}: {} (90%: {} to {})\n", table.text(),
                    counted(samples.size(), "sample"), with_unit(series, next.value),
                    with_unit(series, next.low()), with_unit(series, next.high())));
  return 0;
}

}  // namespace

void add_history_command(Command program) {
  auto& host = program.keep<std::string>();
  auto& series = program.keep<std::string>();
  const Command command =
      program.add("history", "List a host's stored series, or show one with its forecast",
                  [&](const Call& call) { return history(host, series, call.output); });
  command.option("host", host, "Default: this one");
  command.option("series", series, "Such as cpu_available");
}

}  // namespace isobar::cli

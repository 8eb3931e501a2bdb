// invite, login, hosts and history.
#include <fmt/chrono.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "client/client.h"
#include "formats/documents.h"

namespace isobar::cli {
namespace {

using client::Client;
using client::Home;

constexpr std::size_t shown_samples = 20;

std::string state_cell(directory::State state) {
  return styled(to_string(state), state == directory::State::alive
                                      ? "32"
                                      : (state == directory::State::dead ? "31" : "33"));
}

std::string with_unit(std::string_view series, double value) {
  if (series.ends_with("_bps")) return to_string(Bandwidth{value});
  if (series.ends_with("_bytes")) return to_string(Bytes{static_cast<std::uint64_t>(value)});
  return series.ends_with("_s") ? to_string(Seconds{value}) : fmt::format("{:.3g}", value);
}

}  // namespace

int invite(const InviteOptions& options, Output output) {
  const client::Invitation invitation{
      .uses = options.uses,
      .lifetime = parse_time(options.expires),
      .user = options.user,
      .rights = access::Rights::parse(options.rights.empty() ? "read" : options.rights)};
  const std::string token = Client{Home::from_environment()}.invite(invitation);
  print(output == Output::json ? formats::value_to_json("token", token) : token + "\n");
  return 0;
}

int login(const std::string& token, Output output) {
  const std::string user = client::login(Home::from_environment(), token);
  print(output == Output::json ? formats::value_to_json("user", user)
                               : fmt::format("Logged in as {}.\n", printable(user)));
  return 0;
}

int hosts(Output output) {
  Client client{Home::from_environment()};
  if (output == Output::json) {
    print(formats::hosts_to_json(client.hosts()));
    return 0;
  }
  Table table{"llrrrrrrl",
              {"HOST", "STATE", "CPUS", "CPU AVAIL", "MEMORY FREE", "DISK FREE", "RUNNING", "AGE",
               "ADDRESS"}};
  for (const directory::Host& host : client.hosts()) {
    const directory::HostRecord& record = *host.record;
    const directory::Status& status = record.status;
    table.add({record.name, state_cell(host.state), std::to_string(status.cpus),
               fmt::format("{:.0f}%", 100 * status.cpu_available), to_string(status.memory_free),
               to_string(status.disk_free), fmt::format("{}/{}", status.running, record.slots),
               to_string(Seconds{std::round(host.age.count())}),
               record.addresses.empty() ? "" : record.addresses.front()});
  }
  print(table.text());
  return 0;
}

int history(const std::string& host, const std::string& series, Output output) {
  Client client{Home::from_environment()};
  if (series.empty()) {
    const std::vector<std::string> names = client.series_names(host);
    if (output == Output::json) print(formats::names_to_json("series", names));
    for (const std::string& name : names) {
      if (output == Output::text) print(printable(name) + "\n");
    }
    return 0;
  }
  const forecast::Series samples = client.history(host, series);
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

}  // namespace isobar::cli

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/live_view.h"
#include "cli/terminal.h"
#include "client/history.h"
#include "formats/traffic_json.h"

namespace isobar::cli {
namespace {

constexpr std::size_t most_ended_copies = 100;

std::string traffic_text(Output output) {
  client::Client client = connect();
  const network::Map map = client.map().value_or(network::Map{});
  const broadcast::Use use = broadcast::use_of(map, client.hosts(), client.directory().now());
  if (output == Output::json) return formats::traffic_to_json(map, use);
  Table links{"lrrrr", {"LINK", "GOODPUT", "COPIES", "OTHER", "RESERVED"}};
  bool is_idle = true;
  for (std::size_t i = 0; i < map.links.size(); ++i) {
    const auto [copying, other, reserved] = use.links[i];
    if ((copying + other + reserved) / map.links[i].capacity < 0.01) continue;
    is_idle = false;
    links.add({printable(map.links[i].name), to_string(map.links[i].capacity), to_string(copying),
               to_string(other), to_string(reserved)});
  }
  Table copies{"llrrr", {"FROM", "TO", "LEFT", "RATE", "TIME LEFT"}};
  for (const auto& [booking, time_left] : use.copies) {
    copies.add({printable(booking.from), printable(booking.to), to_string(booking.left),
                to_string(booking.rate), time_left ? to_string(*time_left) : ""});
  }
  return (is_idle ? "No link on the map is in use.\n" : links.text()) +
         (use.copies.empty() ? "" : "\n" + copies.text());
}

/// A host records a copy's size, actual time and any prediction one after the other.
std::vector<formats::EndedCopy> ended_copies(client::Client& client) {
  auto actuals = client::histories(client, "copy/actual_s");
  auto predictions = client::histories(client, "copy/predicted_s");
  std::vector<formats::EndedCopy> copies;
  for (const auto& [host, sizes] : client::histories(client, "copy/size_bytes")) {
    for (std::size_t i = sizes.size() - std::min(sizes.size(), most_ended_copies); i < sizes.size();
         ++i) {
      const auto its_own = [&](const std::vector<forecast::Point>& points) {
        const auto next =
            std::ranges::lower_bound(points, sizes[i].time, {}, &forecast::Point::time);
        const bool belongs =
            next != points.end() && (i + 1 == sizes.size() || next->time < sizes[i + 1].time);
        return belongs ? std::optional{Seconds{next->value}} : std::nullopt;
      };
      const Bytes size{static_cast<std::uint64_t>(std::clamp(sizes[i].value, 0.0, 1e18))};
      if (const auto actual = its_own(actuals[host]))
        copies.push_back({host, sizes[i].time, size, *actual, its_own(predictions[host])});
    }
  }
  std::ranges::sort(copies, std::greater{}, &formats::EndedCopy::time);
  copies.resize(std::min(copies.size(), most_ended_copies));
  return copies;
}

std::string ended_text(Output output) {
  client::Client client = connect();
  const std::vector<formats::EndedCopy> copies = ended_copies(client);
  if (output == Output::json) return formats::ended_copies_to_json(copies);
  Table table{"llrrr", {"ENDED", "HOST", "SIZE", "PREDICTED", "ACTUAL"}};
  for (const formats::EndedCopy& copy : copies) {
    table.add({local_time(copy.time), copy.host, to_string(copy.size),
               copy.predicted ? to_string(*copy.predicted) : "", to_string(copy.actual)});
  }
  return table.text();
}

}  // namespace

void add_traffic_command(Command program) {
  auto& lists_ended = program.keep<bool>();
  auto& watches = program.keep<bool>();
  const Command traffic = program.add(
      "traffic", "Show what the links carry now, and the copies under way", [&](const Call& call) {
        const auto text = [&] { return (lists_ended ? ended_text : traffic_text)(call.output); };
        watches ? show_live(text, call.output) : print(text());
        return 0;
      });
  traffic.flag("--ended", lists_ended, "List the latest copies, with predicted and actual time");
  traffic.flag("--watch", watches, "Keep it up to date, until Ctrl-C");
}

}  // namespace isobar::cli

#include "cli/explanation.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "formats/profile_documents.h"

namespace isobar::cli {

namespace {

void print_explanation(const std::vector<placement::Estimate>& ranking,
                       const std::vector<std::optional<profile::Usage>>& usages, Output output) {
  if (output == Output::json) return print(formats::estimates_to_json(ranking, usages));
  Table table{"lrrrrrrr",
              {"HOST", "FINISH", "QUEUE", "STAGING", "WORK", "CORE SHARE", "SLOTS FREE", "MEMORY"}};
  std::string refusals;
  for (std::size_t i = 0; i < ranking.size(); ++i) {
    const auto& [host, refusal, capacity, prediction] = ranking[i];
    if (refusal) {
      refusals +=
          fmt::format("{} is refused: {}\n", host->record->name, printable(refusal->cause()));
      continue;
    }
    const std::optional<profile::Usage>& usage = usages[i];
    const auto time = [](Seconds seconds) { return seconds > 0s ? to_string(seconds) : "-"; };
    table.add({host->record->name, time(prediction.finish()), time(prediction.queue),
               time(prediction.staging), time(prediction.work),
               fmt::format("{:.0f}%", 100 * host->record->status.cpu_available),
               fmt::format("{} of {}", capacity.slots - std::min(capacity.slots, capacity.taken),
                           capacity.slots),
               usage ? to_string(usage->memory) : "-"});
  }
  const bool any_takes = !ranking.empty() && !ranking.front().refusal;
  print((any_takes ? table.text() : "") + refusals);
  if (any_takes && std::ranges::none_of(usages, &std::optional<profile::Usage>::has_value))
    tell(
        "No profile matches, so these times are for one second of work. See `isobar profile "
        "--help`.");
}

}  // namespace

int explain(client::Placer& placer, Output output) {
  const std::vector<placement::Estimate> ranking = placer.rank();
  std::vector<std::optional<profile::Usage>> usages;
  usages.reserve(ranking.size());
  for (const placement::Estimate& estimate : ranking)
    usages.push_back(placer.usage_on(*estimate.host));
  print_explanation(ranking, usages, output);
  return ranking.empty() || ranking.front().refusal ? run_failed : 0;
}

}  // namespace isobar::cli

#include "cli/files_text.h"

#include "base/host_list.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "formats/copy_documents.h"

namespace isobar::cli {

int tell_names(const client::Gathered<client::NamedFile>& files, std::string_view verb,
               Output output) {
  if (output == Output::json) print(formats::names_to_json(files.items, files.failures));
  for (const client::NamedFile& file : files.items) {
    if (output == Output::json || verb.empty()) break;
    print(fmt::format("{} {} ({}) on {}.\n", verb, printable(file.path), to_string(file.size),
                      file.holders.empty() ? "no host" : fold_host_list(file.holders)));
  }
  return tell_failures(files.failures);
}

std::string reservation_summary(const client::Pieces& pieces) {
  const auto [least, most] = std::ranges::minmax(pieces, {}, &directory::Reservation::rate);
  return fmt::format(
      "Reservation {}: {}{} from {} to {}. It holds back only Isobar's own copies.",
      pieces.front().id, least.rate < most.rate ? to_string(least.rate) + " to " : "",
      to_string(most.rate), local_time(pieces.front().start), local_time(pieces.back().end));
}

}  // namespace isobar::cli

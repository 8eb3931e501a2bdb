#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/files_text.h"
#include "cli/moment.h"
#include "cli/terminal.h"
#include "formats/copy_documents.h"

namespace isobar::cli {
namespace {

struct ReserveOptions {
  std::vector<std::string> paths;
  std::string rate;
  std::string duration;
  std::string size;
  std::string start;
  std::string deadline;
  std::string cancelled;
  bool lists = false;
};

std::string pieces_to_text(const client::Pieces& pieces) {
  Table table{"llllllr", {"ID", "USER", "FROM", "TO", "START", "END", "RATE"}};
  for (const directory::Reservation& piece : pieces) {
    table.add({piece.id, piece.user, piece.from, piece.to, local_time(piece.start),
               local_time(piece.end), to_string(piece.rate)});
  }
  return table.text();
}

client::Wish wish_of(const ReserveOptions& options) {
  client::Wish wish{.start = moment_of(options.start)};
  for (const std::string& path : options.paths) {
    const std::vector<std::string_view> ends = split(path, ':');
    if (ends.size() != 2)
      throw Error{ErrorCode::bad_input, quoted(path) + " is not a path",
                  "write FROM:TO, as in n1:n2"};
    wish.paths.emplace_back(ends[0], ends[1]);
  }
  if (options.size.empty() && (options.rate.empty() || options.duration.empty())) {
    throw Error{ErrorCode::bad_input, "a reservation needs an amount",
                "give --rate and --for, or --size and --by"};
  }
  if (!options.rate.empty()) wish.rate = parse_rate(options.rate);
  if (!options.duration.empty()) wish.duration = parse_time(options.duration);
  if (!options.size.empty()) wish.volume = parse_size(options.size);
  wish.deadline = moment_of(options.deadline).value_or(WallTime::max());
  return wish;
}

int run_reserve(const ReserveOptions& options, Output output) {
  if (options.paths.empty()) {
    client::Client client = connect();
    if (!options.cancelled.empty()) client::cancel_reservation(client, options.cancelled);
    const client::Pieces pieces = client::reservations(client);
    if (output == Output::json) {
      print(formats::reservations_to_json(pieces));
    } else if (options.cancelled.empty()) {
      print(pieces.empty() ? "Nothing is reserved.\n" : pieces_to_text(pieces));
    }
    return 0;
  }
  const client::Wish wish = wish_of(options);
  client::Client client = connect();
  const client::Grant grant = client::reserve(client, wish);
  if (output == Output::json) {
    print(formats::grant_to_json(grant.pieces, grant.refusal));
  } else if (!grant.refusal) {
    print(fmt::format("{}\nCopy under it with `isobar cp --reservation {} ...`.\n",
                      reservation_summary(grant.pieces), grant.pieces.front().id));
  }
  return grant.refusal ? tell_failures({*grant.refusal}) : 0;
}

}  // namespace

void add_reserve_command(Command program) {
  auto& options = program.keep<ReserveOptions>();
  const Command command = program.add(
      "reserve",
      "Set a rate aside on a path. Isobar's own copies keep to it; other traffic does not",
      [&](const Call& call) { return run_reserve(options, call.output); });
  const Option paths =
      command.option("paths", options.paths, "FROM:TO. Several get it all, or none does");
  const auto term = [&](const char* name, std::string& value, const char* help) {
    return command.option(name, value, help).not_empty().needs(paths);
  };
  term("--rate", options.rate, "Such as 50Mbit. With --size, the most");
  const Option size = term("--size", options.size, "A volume, to be moved as soon as it can be");
  term("--for", options.duration, "How long, such as 2h").excludes(size);
  term("--at", options.start, "When to start: 22:00, or 90m from now (default: now)");
  term("--by", options.deadline, "When the volume has to be there").needs(size);
  command.flag("--list", options.lists, "List all reservations, as with no path").excludes(paths);
  command.option("--cancel", options.cancelled, "The id of one to end").not_empty().excludes(paths);
}

}  // namespace isobar::cli

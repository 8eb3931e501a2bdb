#include "base/host_list.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/files_text.h"
#include "cli/terminal.h"
#include "client/location.h"

namespace isobar::cli {
namespace {

struct NameOptions {
  std::vector<std::string> paths;
  bool is_recursive = false;
};

using NamedFiles = client::Gathered<client::NamedFile>;

/// A path that fails does not stop the others.
NamedFiles for_each_name(
    const std::vector<std::string>& paths,
    const std::function<NamedFiles(client::Client&, const std::string&)>& act) {
  for (const std::string& path : paths) {
    if (client::location_of(path).is_named()) continue;
    throw Error{ErrorCode::bad_input, quoted(path) + " is not a named file",
                "write grid:/PATH, or use `isobar run` for a host's own files"};
  }
  client::Client client = connect();
  NamedFiles all;
  for (const std::string& path : paths) {
    try {
      NamedFiles some = act(client, client::location_of(path).path);
      std::ranges::move(some.items, std::back_inserter(all.items));
      std::ranges::move(some.failures, std::back_inserter(all.failures));
    } catch (const Error& error) {
      all.failures.push_back(error);
    }
  }
  return all;
}

int list_named_files(std::vector<std::string> paths, Output output) {
  if (paths.empty()) paths = {"grid:/"};
  const NamedFiles files = for_each_name(paths, client::list_names);
  Table table{"lrlrl", {"NAME", "SIZE", "STORED", "REPLICAS", "ON"}};
  for (const client::NamedFile& file : files.items) {
    table.add({printable(file.path) + (file.is_folder ? "/" : ""), to_string(file.size),
               local_time(file.stored_at),
               fmt::format("{} of {}", file.holders.size(), file.replicas),
               fold_host_list(file.holders)});
  }
  if (output == Output::text && !files.items.empty()) print(table.text());
  if (output == Output::text && files.items.empty() && files.failures.empty())
    tell("You have no named files. Make one with `isobar cp FILE grid:/NAME`.");
  return tell_names(files, "", output);
}

}  // namespace

void add_name_commands(Command program) {
  auto& options = program.keep<NameOptions>();
  program
      .add("ls", "List your named files, and the hosts that keep them",
           [&](const Call& call) { return list_named_files(options.paths, call.output); })
      .option("paths", options.paths, "grid:/PATH (default: all)");

  const Command remove = program.add("rm", "Remove named files", [&](const Call& call) {
    const auto act = [&](client::Client& client, const std::string& path) {
      return client::remove_names(client, path, options.is_recursive);
    };
    return tell_names(for_each_name(options.paths, act), "Removed", call.output);
  });
  remove.option("paths", options.paths, "grid:/PATH").required();
  remove.flag("-r,-R,--recursive", options.is_recursive,
              "Remove folders, and all names under a path");
}

}  // namespace isobar::cli

#include "cli/siblings.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/format.h>

#include "base/error.h"
#include "execution/process.h"

namespace isobar::cli {
namespace {

struct Sibling {
  const char* name;
  const char* summary;
};

constexpr auto siblings = std::to_array<Sibling>({
    {"sim", "Simulate gossip, surveys and farms on a described network"},
    {"web", "Serve the portal, its JSON API and /metrics"},
});

}  // namespace

void hand_over_to_sibling(std::vector<std::string> arguments) {
  const auto command = std::ranges::find_if(arguments, [](const std::string& word) {
    return word != "--json" && word != "--manual" && word != "--complete";
  });
  if (command == arguments.end() || std::ranges::count(siblings, *command, &Sibling::name) == 0)
    return;
  const std::filesystem::path program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("isobar-" + *command);
  if (!std::filesystem::exists(program)) {
    throw Error{ErrorCode::not_found,
                fmt::format("`isobar {}` needs {}, which is missing", *command, program.string()),
                "install it there, or use a host with a full installation"};
  }
  arguments.insert(arguments.begin(), program);
  execution::replace_process(std::move(arguments));
}

void list_siblings(Command program) {
  for (const Sibling& sibling : siblings) program.add(sibling.name, sibling.summary);
}

}  // namespace isobar::cli

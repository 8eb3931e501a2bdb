#include "portal/runner.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/grammar.h"
#include "client/home.h"
#include "execution/capture.h"
#include "formats/documents.h"

namespace isobar::portal {
namespace {
constexpr Bytes largest_document{256 << 20};
}

Answer refusal(int status, const std::string& cause, const std::string& remedy) {
  return {status, formats::error_to_json({ErrorCode::refused, cause, remedy})};
}

Answer ask_isobar(std::vector<std::string> words, Seconds patience) {
  static const os::path program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("isobar");
  const std::string name = "`isobar " + words.front() + "`";
  words.insert(words.begin(), {program, "--json"});
  // It starts in the root so that no argument is taken for a file of the user's.
  execution::Captured ended = execution::capture(
      {.words = std::move(words),
       .folders = {"/"},
       .variables = {"ISOBAR_HOME=" + client::Home::from_environment().root().string()}},
      {.time = patience, .text = largest_document.count, .ends_when_full = true});
  if (!ended.status) {
    return refusal(504, fmt::format("{} did not end within {}", name, to_string(patience)),
                   "ask for less, or run it in a terminal");
  }
  if (!ended.output.starts_with('{')) {
    return refusal(500, fmt::format("{} failed: {}", name, quoted(trim(ended.errors))),
                   "run it in a terminal");
  }
  const int status = ended.status == 0 ? 200 : (ended.status == cli::usage_error ? 400 : 409);
  return {status, std::move(ended.output)};
}

}  // namespace isobar::portal

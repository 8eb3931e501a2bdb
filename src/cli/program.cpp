#include "cli/program.h"

#include <algorithm>
#include <csignal>

#include <fcntl.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "formats/documents.h"
#include "os/fd.h"

namespace isobar::cli {
namespace {

int run_arguments(const std::function<void(Command)>& declare, std::vector<std::string> arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  std::vector<std::string> words{dashes == arguments.end() ? dashes : dashes + 1, arguments.end()};
  arguments.erase(dashes, arguments.end());
  const Output output = std::erase(arguments, "--json") > 0 ? Output::json : Output::text;
  const std::string command = arguments.empty() ? "" : arguments.front();
  // A lab passes its signal dispositions on to the commands that it runs.
  if (command != "lab") std::signal(SIGPIPE, SIG_IGN);

  const auto fail = [&](const Error& error) {
    tell("isobar: " + printable(error.what()));
    if (output == Output::json) os::write_all(1, formats::error_to_json(error));
    return command == "run" ? run_failed : (error.code() == ErrorCode::bad_input ? usage_error : 1);
  };
  try {
    return run_command_line(declare, std::move(arguments), {output, std::move(words)});
  } catch (const Error& error) {
    return fail(error);
  } catch (const std::exception& fault) {
    return fail({ErrorCode::system, fault.what(), "check this machine's permissions and limits"});
  }
}

}  // namespace

int run_program(const std::function<void(Command)>& declare, int argc, char** argv) {
  // A closed standard stream would be taken over by the first socket.
  for (int fd = 0; fd < 3; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  return run_arguments(declare, {argv + 1, argv + argc});
}

}  // namespace isobar::cli

#pragma once

#include <stop_token>

#include "library/passport.h"

namespace isobar::library {

/// Both as they travel.
struct StagedProgram {
  std::string ware;
  std::string permit;
};

struct Command {
  std::string host;
  std::vector<std::string> words;
  std::string input;
  std::vector<std::string> variables;  ///< `NAME=value`
  StagedProgram program;               ///< If there is one, it runs in place of the first word.
};

/// Both are called on the thread of run_commands().
struct Audience {
  std::function<void(std::size_t command, bool is_error, std::string_view bytes)> on_output;
  std::function<void(std::size_t command, RunResult)> on_end;
};

/// Runs them side by side and blocks until all have ended. `stop` kills them.
void run_commands(client::Client& client, const std::vector<Command>& commands,
                  const Audience& audience, const std::stop_token& stop = {});

}  // namespace isobar::library

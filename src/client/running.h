#pragma once

#include "client/client.h"
#include "placement/estimate.h"
#include "profile/profile.h"

namespace isobar::client {

struct Command {
  std::vector<std::string> words;
  bool reads_input = true;
  placement::Needs needs;
  std::uint32_t fan_out = 0;  ///< How many hosts run it at once. Zero for all.
  Seconds start_patience = 10s;
  Seconds limit{};  ///< On each host, from its start there. Zero for none.
  /// May block, and is called from several threads, but for each host in order.
  std::function<void(std::size_t host, bool is_error, std::string_view bytes)> on_output;
};

struct CommandResult {
  std::string host;
  int code = 0;
  int signal = 0;
  bool timed_out = false;
  std::optional<Error> failure;  ///< It did not run, or its end is not known.
  Seconds elapsed{};
  Seconds cpu_time{};
  Bytes peak_memory;

  bool succeeded() const { return code == 0 && signal == 0 && !timed_out && !failure; }
  profile::Usage usage() const { return profile::Usage::of_run(cpu_time, peak_memory, elapsed); }
  int as_shell_would() const { return signal != 0 ? 128 + signal : code; }
};

/// Passes on this process's standard input and signals. One result per host, in order.
std::vector<CommandResult> run_on(Client& client, const std::vector<std::string>& hosts,
                                  const Command& command);

struct Choice {
  directory::Host host;
  Bytes memory;  ///< To book there.
};
/// Gets the newest record of a host that has taken other work since it was chosen.
using Rechooser = std::function<Choice(const directory::Host& taken)>;

/// Gossip is too slow to keep simultaneous callers apart, so a host itself tells the later ones.
CommandResult run_on_chosen(Client& client, const Choice& first, const Rechooser& rechoose,
                            const Command& command);

}  // namespace isobar::client

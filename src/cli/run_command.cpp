#include <algorithm>
#include <csignal>

#include <sys/resource.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/explanation.h"
#include "cli/host_output.h"
#include "client/placing.h"

namespace isobar::cli {
namespace {

/// A shell stops a script at Ctrl-C only if its child really died of the signal.
void die_of(int signal) {
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Other parallel shells take plain seconds.
Seconds seconds_or_time(const std::string& text) {
  constexpr Seconds longest = 10 * 365 * 24h;  // Timers count nanoseconds.
  return std::min(longest, parse_time(parse_number<double>(text) ? text + "s" : text));
}

struct RunOptions {
  directory::Selection hosts;
  std::vector<std::string> excluded;
  client::Command command;
  std::string memory;
  std::string limit;
  std::string start_patience;
  bool explains = false;
  bool on_all = false;
  bool no_input = false;
  bool no_prefix = false;
  bool merges = false;
  bool wants_largest_status = true;

  bool is_on_each() const { return on_all || !hosts.lists.empty(); }
};

std::vector<std::string> hosts_for(client::Client& client, const RunOptions& options) {
  std::vector<std::string> names = client.names_of(options.hosts);
  std::set<std::string> excluded;
  for (const directory::Host* host : client.directory().select({options.excluded}))
    excluded.insert(host->record->name);
  std::erase_if(names, [&](const std::string& name) { return excluded.contains(name); });
  if (names.empty()) throw Error{ErrorCode::not_found, "-x leaves no host", "exclude fewer"};
  return names;
}

HostOutput::Style style_for(const RunOptions& options, Output output, std::size_t hosts) {
  using enum HostOutput::Style;
  if (output == Output::json) return json;
  if (options.merges) return merged;
  if (hosts <= 1) return raw;
  return options.no_prefix ? lines : prefixed;
}

client::Command command_for(const RunOptions& options, const Call& call) {
  client::Command command = options.command;
  command.words = call.words;
  command.reads_input = !options.no_input;
  if (!options.memory.empty()) command.needs.memory = parse_size(options.memory);
  if (!options.limit.empty()) command.limit = seconds_or_time(options.limit);
  if (!options.start_patience.empty())
    command.start_patience = seconds_or_time(options.start_patience);
  return command;
}

int run(const RunOptions& options, const Call& call) {
  client::Command command = command_for(options, call);
  client::Client client = connect();
  const directory::Selection among =
      options.excluded.empty() ? options.hosts : directory::Selection{hosts_for(client, options)};
  if (options.explains) {
    client::Placer placer{client, among, command};
    return explain(placer, call.output);
  }

  const auto hosts = options.is_on_each() ? client.names_of(among) : std::vector<std::string>{};
  HostOutput output{style_for(options, call.output, hosts.size()), hosts};
  command.on_output = std::bind_front(&HostOutput::take, &output);
  const std::vector<client::CommandResult> results =
      options.is_on_each() ? run_on(client, hosts, command)
                           : std::vector{client::Placer{client, among, command}.run()};
  const int status = output.finish(results);
  std::vector<client::PastRun> runs;
  runs.reserve(results.size());
  for (const client::CommandResult& result : results) runs.push_back({command.words, result});
  learn_from(client, runs);
  const int signal = results.front().signal;
  if (signal != 0 && std::ranges::all_of(results, [&](const client::CommandResult& result) {
        return result.signal == signal && !result.timed_out;
      }))
    die_of(signal);
  return status;
}

}  // namespace

void add_run_command(Command program) {
  auto& options = program.keep<RunOptions>();
  const Command command = program.add(
      "run", "Run the command after -- on the best host, or on named ones",
      [&](const Call& call) { return run(options, call); }, Words::needed);
  add_selection(command, "-w,--hosts", options.hosts,
                "Run on each of these, such as n[01-08],@lyon");
  command.option("-x,--exclude", options.excluded, "Leave these hosts out");
  command.flag("-a,--all", options.on_all,
               "Run on each live host that matches, not only on the best");
  command.option("--cpus", options.command.needs.cpus, "CPUs that it needs").between(1, 1 << 20);
  command.option("--memory", options.memory, "Memory that it needs, such as 4GiB");
  command.option("--gpus", options.command.needs.gpus, "GPUs that it needs");
  command.flag("--explain", options.explains,
               "Run nothing, but show each host's estimate or why it is refused");
  command.flag("-n,--no-input", options.no_input, "Do not read standard input");
  command.flag("-N,--no-prefix", options.no_prefix, "Do not put the host's name before each line");
  command.flag("-b,--merge", options.merges, "Print identical output once, when all have ended");
  command.flag("-S", options.wants_largest_status,
               "Exit with the largest status, as it does anyway");
  command.option("-f,--fan-out", options.command.fan_out, "Run on at most this many hosts at once")
      .between(1, 1 << 16);
  command.option("-u,--timeout", options.limit, "End the command on a host after this long");
  command.option("-t,--connect-timeout", options.start_patience,
                 "Give up on a host that has not started it by then (default: 10s)");
}

}  // namespace isobar::cli

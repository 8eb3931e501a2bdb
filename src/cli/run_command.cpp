#include <algorithm>
#include <csignal>
#include <mutex>

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "formats/documents.h"
#include "os/fd.h"

namespace isobar::cli {
namespace {

constexpr std::size_t longest_line = 1 << 20;

void emit(bool is_error, std::string_view bytes) {
  if (is_error) {
    os::write_all(STDERR_FILENO, bytes);
  } else {
    print(bytes);
  }
}

/// Takes whole lines off `pending`, and prints each behind its host's name.
void emit_lines(const std::string& host, bool is_error, std::string& pending, bool is_last) {
  if (!pending.empty() && pending.back() != '\n' && (is_last || pending.size() > longest_line))
    pending += '\n';
  std::string text;
  std::size_t start = 0;
  for (auto end = pending.find('\n'); end != std::string::npos; end = pending.find('\n', start)) {
    text.append(host).append(": ").append(pending, start, end + 1 - start);
    start = end + 1;
  }
  pending.erase(0, start);
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  emit(is_error, text);
}

int status_of(const client::CommandResult& result) {
  if (result.failure) return run_failed;
  return result.signal != 0 ? 128 + result.signal : result.code;
}

/// A shell stops a script at Ctrl-C only if its child really died of the signal.
void die_of(int signal) {
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

struct RunOptions {
  directory::Selection hosts;
  bool on_all = false;
  bool no_input = false;
};

int run(const RunOptions& options, const Call& call) {
  const Output output = call.output;
  client::Client client = connect();
  client::Command command{
      .where = options.hosts.where, .words = call.words, .reads_input = !options.no_input};
  if (!options.hosts.lists.empty() || options.on_all)
    command.hosts = client.names_of(options.hosts);
  const bool is_alone = command.hosts.size() <= 1;
  std::vector<formats::CommandRecord> records(std::max<std::size_t>(1, command.hosts.size()));
  command.on_output = [&](std::size_t host, bool is_error, std::string_view bytes) {
    if (is_alone && output == Output::text) return emit(is_error, bytes);
    std::string& pending = is_error ? records[host].errors : records[host].output;
    pending += bytes;
    if (output == Output::text) emit_lines(command.hosts[host], is_error, pending, false);
  };
  const std::vector<client::CommandResult> results = client.run(command);

  int worst = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    formats::CommandRecord& record = records[i];
    record.host = results[i].host;
    record.status = status_of(results[i]);
    record.failure = results[i].failure;
    worst = std::max(worst, record.status);
    if (output == Output::text) {
      emit_lines(record.host, false, record.output, true);
      emit_lines(record.host, true, record.errors, true);
    }
    if (const std::optional<Error>& failure = record.failure) {
      const bool names_host = failure->cause().starts_with(record.host + " ") ||
                              failure->cause().find(" " + record.host + ":") != std::string::npos;
      tell("isobar: " +
           printable(names_host ? failure->what() : failure->within(record.host).what()));
    } else if (record.status != 0 && !is_alone) {
      tell(fmt::format("isobar: {} exited with status {}", record.host, record.status));
    }
  }
  if (output == Output::json) print(formats::commands_to_json(records));
  const int signal = results.front().signal;
  if (signal != 0 &&
      std::ranges::count(results, signal, &client::CommandResult::signal) == std::ssize(results))
    die_of(signal);
  return worst;
}

}  // namespace

void add_run_command(Command program) {
  auto& options = program.keep<RunOptions>();
  const Command command = program.add(
      "run", "Run the command after -- on the best host, or on named ones",
      [&](const Call& call) { return run(options, call); }, Words::needed);
  add_selection(command, "-w,--hosts", options.hosts,
                "Run on each of these, such as n[01-08],@lyon");
  command.flag("-a,--all", options.on_all,
               "Run on each live host that matches, not only on the best");
  command.flag("-n,--no-input", options.no_input, "Do not read standard input");
}

}  // namespace isobar::cli

#include <algorithm>
#include <csignal>
#include <functional>

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <fmt/format.h>

#include "agent/agent.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "formats/documents.h"
#include "lab/lab.h"
#include "os/fd.h"

namespace isobar::cli {
namespace {

constexpr int usage_error = 2;

/// The grammar of the command line, and the call that each command leads to.
class CommandLine {
 public:
  explicit CommandLine(Output output) : output_{output} {
    app_.set_version_flag("--version", "isobar " ISOBAR_VERSION);
    app_.add_flag("--json")->description("Print one JSON document (allowed anywhere before --)");
    app_.require_subcommand(0, 1);
    add_grid_commands();
    add_network_commands();
    add_work_commands();
  }

  /// `words` is what followed `--`.
  int run(std::vector<std::string> arguments, std::vector<std::string> words) {
    std::ranges::reverse(arguments);
    try {
      app_.parse(arguments);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& fault) {
      throw usage(printable(fault.what()));
    }
    if (!action_) {
      print(app_.help());
      return usage_error;
    }
    if (words.empty() ? needs_words_ : !allows_words_) {
      throw usage(needs_words_ ? "the command to run is missing: put it after --"
                               : "this command takes nothing after --");
    }
    run_.words = std::move(words);
    return action_();
  }

 private:
  Error usage(const std::string& cause) const {
    const auto chosen = app_.get_subcommands();
    return {ErrorCode::bad_input, cause,
            fmt::format("see `isobar {}--help`",
                        chosen.empty() ? "" : chosen.front()->get_name() + " ")};
  }

  CLI::App& add(CLI::App& parent, const char* name, const char* summary,
                std::function<int()> action) {
    return *parent.add_subcommand(name, summary)->callback([this, action = std::move(action)] {
      action_ = action;
    });
  }

  void add_grid_commands() {
    CLI::App& agent =
        add(app_, "agent", "Serve this host: found a grid, join one, or rejoin", [this] {
          agent::run_agent(client::Home::from_environment(), agent_);
          return 0;
        });
    agent.add_option("--name", agent_.name,
                     "This host's name in the grid (default: the host name)");
    agent.add_option("--site", agent_.site,
                     "A name for this host's site; the map finds sites either way");
    agent.add_option("--listen", agent_.listen, "ADDR[:PORT] (default: every address, port 7447)");
    agent.add_option("--join", agent_.token, "A token from `isobar invite`")->check(not_empty_);
    agent
        .add_option("--slots", agent_.slots,
                    "Commands that it should run at once (default: its CPUs)")
        ->check(CLI::Range(1, 1 << 20));
    agent.add_flag("--measure-only", agent_.measure_only, "Refuse all commands");
    agent.add_option("--allow-user", agent_.guests,
                     "Run this user's commands too: NAME, or NAME=UID on a root agent");

    CLI::App& invite = add(app_, "invite", "Print a token for hosts or for a user",
                           [this] { return cli::invite(invite_, output_); });
    invite.add_option("--uses", invite_.uses, "How often it can be used (default: once)")
        ->check(CLI::Range(1, 1 << 20));
    invite.add_option("--expires", invite_.expires, "How long it lasts (default: 24h)");
    CLI::Option* user =
        invite.add_option("--user", invite_.user, "Invite this user instead of hosts")
            ->check(not_empty_);
    invite
        .add_option("--rights", invite_.rights,
                    "Of read, measure, files, run, admin (default: read)")
        ->needs(user);

    add(app_, "login", "Give this home a user's credentials",
        [this] { return login(first_, output_); })
        .add_option("token", first_, "From `isobar invite --user`")
        ->required();
    add(app_, "hosts", "List the hosts of the grid", [this] { return hosts(output_); });
    CLI::App& history =
        add(app_, "history", "List a host's stored series, or show one with its forecast",
            [this] { return cli::history(first_, second_, output_); });
    history.add_option("host", first_, "Default: this one");
    history.add_option("series", second_, "Such as cpu_available");
  }

  void add_network_commands() {
    CLI::App& probe = add(app_, "probe", "Measure one path now",
                          [this] { return cli::probe(first_, second_, output_); });
    probe.add_option("from", first_, "The sending host")->required();
    probe.add_option("to", second_, "The receiving host")->required();

    CLI::App& survey = add(app_, "survey", "Measure every path and find the shared links",
                           [this] { return cli::survey(survey_, output_); });
    survey.add_option("hosts", survey_.hosts, "Such as n[01-08],gpu2 (default: all)");
    survey
        .add_option("--budget", survey_.budgets,
                    "Send at most SIZE in all, or SITE=SIZE from one site")
        ->allow_extra_args(false);
    survey.add_flag("--dry-run", survey_.dry_run, "Only print the budget");
    survey.add_flag("--update", survey_.update,
                    "Keep the map: place new hosts or, with none, check its links");
    survey.add_flag("--rates-only", survey_.rates_only,
                    "Do not listen for queues; map by the sum of rates alone");

    CLI::App& map = add(app_, "map", "Show the sites and shared links",
                        [this] { return cli::map(map_, output_); });
    map.add_option("--format", map_.format, "Default: text")
        ->check(CLI::IsMember({"text", "json", "svg", "dot", "slurm", "simgrid"}));
    map.add_option("--map", map_.file, "Read a map saved with --format json, with no grid");

    CLI::App& cost = add(app_, "cost", "Predict transfers that start together",
                         [this] { return cli::cost(cost_, output_); });
    CLI::Option* transfers =
        cost.add_option("transfers", cost_.transfers, "FROM:TO:SIZE, such as n1:n2:40MB");
    CLI::Option* gather =
        cost.add_option("--gather", cost_.gather, "HOSTS:TO:SIZE, with SIZE from each");
    CLI::Option* all_to_all =
        cost.add_option("--all-to-all", cost_.all_to_all, "HOSTS:SIZE, with SIZE between each two");
    cost.add_option("--broadcast", cost_.broadcast, "FROM:HOSTS:SIZE, along a chain of relays")
        ->excludes(transfers, gather, all_to_all);
    cost.add_option("--map", cost_.file,
                    "Read a map saved with `isobar map --format json`, with no grid");
  }

  void add_work_commands() {
    const auto expect_words = [this](std::size_t) { allows_words_ = needs_words_ = true; };
    CLI::App& run = add(app_, "run", "Run the command after -- on the best host, or on named ones",
                        [this] { return cli::run(run_, output_); });
    run.preparse_callback(expect_words);
    run.add_option("-w,--hosts", run_.hosts, "Run on each of these, such as n[01-08],gpu2")
        ->allow_extra_args(false);
    run.add_flag("-n,--no-input", run_.no_input, "Do not read standard input");

    CLI::App& lab =
        *app_.add_subcommand("lab", "Run a grid of real agents on this machine, in namespaces")
             ->require_subcommand(1);
    CLI::App& up = add(lab, "up", "Build a lab; with a command after --, run it there and end",
                       [this] { return lab::run_lab(lab::load_description(first_), run_.words); });
    up.preparse_callback([this](std::size_t) { allows_words_ = true; });
    up.add_option("file", first_, "Its description, in TOML")->required();
    CLI::App& exec = add(lab, "exec", "Run the command after -- on a host of a running lab",
                         [this] { return lab::run_in_lab(lab_name_, first_, run_.words); });
    exec.preparse_callback(expect_words);
    exec.add_option("host", first_, "A host, or a site for its router")->required();
    exec.add_option("--lab", lab_name_, "The lab's name (default: lab)");
  }

  CLI::App app_{"Isobar measures and maps your machines, and uses the map.", "isobar"};
  // An empty value, as from a failed $(...), must not pass for one left out.
  CLI::Validator not_empty_{
      [](const std::string& value) { return std::string{value.empty() ? "it is empty" : ""}; }, ""};
  Output output_;
  std::function<int()> action_;
  bool allows_words_ = false;
  bool needs_words_ = false;

  agent::Settings agent_;
  InviteOptions invite_;
  SurveyOptions survey_;
  MapOptions map_;
  CostOptions cost_;
  RunOptions run_;
  std::string first_;
  std::string second_;
  std::string lab_name_ = "lab";
};

int run_program(std::vector<std::string> arguments) {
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
    return CommandLine{output}.run(std::move(arguments), std::move(words));
  } catch (const Error& error) {
    return fail(error);
  } catch (const std::exception& fault) {
    return fail({ErrorCode::system, fault.what(), "check this machine's permissions and limits"});
  }
}

}  // namespace
}  // namespace isobar::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out.
  // A closed standard stream would be taken over by the first socket.
  for (int fd = 0; fd < 3; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  return isobar::cli::run_program({argv + 1, argv + argc});
}

#include "cli/grammar.h"

#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/terminal.h"

namespace isobar::cli {

struct Grammar {
  CLI::App app{"Isobar measures and maps your machines, and uses the map.", "isobar"};
  std::vector<std::shared_ptr<void>> options;
  Action action;
  Words words = Words::refused;

  Error usage(const std::string& cause) const {
    const auto chosen = app.get_subcommands();
    return {ErrorCode::bad_input, cause,
            fmt::format("see `isobar {}--help`",
                        chosen.empty() ? "" : chosen.front()->get_name() + " ")};
  }
};

Option Option::required() const { return Option{option_->required()}; }
Option Option::needs(Option other) const { return Option{option_->needs(other.option_)}; }
Option Option::excludes(Option other) const { return Option{option_->excludes(other.option_)}; }

Option Option::between(std::uint32_t least, std::uint32_t most) const {
  return Option{option_->check(CLI::Range(least, most))};
}

Option Option::among(const std::vector<std::string>& choices) const {
  return Option{option_->check(CLI::IsMember(choices))};
}

Option Option::not_empty() const {
  return Option{option_->check(
      [](const std::string& value) { return std::string{value.empty() ? "it is empty" : ""}; })};
}

Command Command::add(const std::string& name, const std::string& summary, Action action,
                     Words words) const {
  CLI::App& added = *app_->add_subcommand(name, summary);
  added.require_subcommand(action ? 0 : 1, 1);
  // The innermost command is called back first.
  added.callback([&grammar = *grammar_, action = std::move(action), words] {
    if (grammar.action) return;
    grammar.action = action;
    grammar.words = words;
  });
  return {*grammar_, added};
}

Option Command::option(const std::string& name, std::string& value, const std::string& help) const {
  return Option{app_->add_option(name, value, help)};
}

Option Command::option(const std::string& name, std::uint32_t& value,
                       const std::string& help) const {
  return Option{app_->add_option(name, value, help)};
}

Option Command::option(const std::string& name, std::vector<std::string>& values,
                       const std::string& help) const {
  return Option{app_->add_option(name, values, help)->allow_extra_args(!name.starts_with('-'))};
}

Option Command::option(const std::string& name, Seconds& value, const std::string& help) const {
  const auto read = [&value](const std::string& text) { value = parse_time(text); };
  return Option{app_->add_option_function<std::string>(name, read, help)->type_name("TIME")};
}

Option Command::flag(const std::string& name, bool& value, const std::string& help) const {
  return Option{app_->add_flag(name, value, help)};
}

void Command::hide() const { app_->group(""); }

void Command::hold(std::shared_ptr<void> options) const {
  grammar_->options.push_back(std::move(options));
}

int run_command_line(const std::function<void(Command)>& declare,
                     std::vector<std::string> arguments, const Call& call) {
  Grammar grammar;
  CLI::App& app = grammar.app;
  app.set_version_flag("--version", "isobar " ISOBAR_VERSION);
  app.add_flag("--json")->description("Print one JSON document (allowed anywhere before --)");
  app.require_subcommand(0, 1);
  declare({grammar, app});

  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& fault) {
    throw grammar.usage(printable(fault.what()));
  }
  if (!grammar.action) {
    print(app.help());
    return usage_error;
  }
  if (grammar.words == (call.words.empty() ? Words::needed : Words::refused)) {
    throw grammar.usage(call.words.empty() ? "the command to run is missing: put it after --"
                                           : "this command takes nothing after --");
  }
  return grammar.action(call);
}

}  // namespace isobar::cli

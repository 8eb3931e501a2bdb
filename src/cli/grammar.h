#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/units.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

// Lets each command declare its options beside its code, while only one file compiles CLI11.
namespace isobar::cli {

enum class Output : std::uint8_t { text, json };

/// What every command is called with.
struct Call {
  Output output = Output::text;
  std::vector<std::string> words;  ///< What followed `--`.
};

/// Prints its result and returns the exit status, or throws Error.
using Action = std::function<int(const Call&)>;

/// With `after_options`, they start at the first word that is no option, and need no `--`.
enum class Words : std::uint8_t { refused, allowed, needed, after_options };

class Option {
 public:
  explicit Option(CLI::Option* option) : option_{option} {}

  Option required() const;
  Option between(std::uint32_t least, std::uint32_t most) const;
  Option among(const std::vector<std::string>& choices) const;
  /// An empty value, as from a failed $(...), must not pass for one left out.
  Option not_empty() const;
  Option needs(Option other) const;
  Option excludes(Option other) const;

 private:
  CLI::Option* option_;
};

struct Grammar;

/// The program, a group of commands, or one command.
class Command {
 public:
  Command(Grammar& grammar, CLI::App& app) : grammar_{&grammar}, app_{&app} {}

  /// With no action, it is only a group.
  Command add(const std::string& name, const std::string& summary, Action action = {},
              Words words = Words::refused) const;

  /// Keeps it out of the help.
  void hide() const;

  /// A name with no dashes is an argument. A list option is repeated, a list argument is not.
  Option option(const std::string& name, std::string& value, const std::string& help) const;
  Option option(const std::string& name, std::uint32_t& value, const std::string& help) const;
  Option option(const std::string& name, std::vector<std::string>& values,
                const std::string& help) const;
  Option option(const std::string& name, Seconds& value, const std::string& help) const;
  Option flag(const std::string& name, bool& value, const std::string& help) const;

  /// A value that lives until the action has run.
  template <class Options>
  Options& keep() const {
    const auto options = std::make_shared<Options>();
    hold(options);
    return *options;
  }

 private:
  void hold(std::shared_ptr<void> options) const;

  Grammar* grammar_;
  CLI::App* app_;
};

inline constexpr int usage_error = 2;

/// Parses by the commands that `declare` adds, and runs the one that was asked for. It fills in
/// `call` first, so that a fault can be told in the form that was asked for.
int run_command_line(const std::function<void(Command)>& declare,
                     std::vector<std::string> arguments, Call& call);

}  // namespace isobar::cli

#include "cli/outline.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace isobar::cli {
namespace {

using Parameter = Outline::Parameter;

constexpr std::string_view program_sections = R"(.SH ENVIRONMENT
.TP
.B ISOBAR_HOME
The folder with the agent's state and the user's credentials (default: \(ti/.isobar).
.TP
.B NO_COLOR
Turns colour off.
.SH EXIT STATUS
0 if all that was asked for happened on every host, 2 for a malformed command line or file, and
otherwise 1, or the status of the command that was run.
.SH SEE ALSO
The full manual is installed in share/doc/isobar.
)";

std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : printable(text)) {
    escaped += c == '\\' ? "\\e" : (c == '-' ? "\\-" : (c == '\'' ? "\\(aq" : std::string{c}));
  }
  return escaped;
}

std::string form_of(const Parameter& parameter) {
  if (parameter.is_argument()) {
    std::string name = parameter.names.front();
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    return fmt::format("\\fI{}\\fR{}", roff(name), parameter.is_list ? "..." : "");
  }
  return fmt::format("\\fB{}\\fR{}", roff(fmt::format("{}", fmt::join(parameter.names, ", "))),
                     parameter.value.empty() ? "" : " \\fI" + roff(parameter.value) + "\\fR");
}

void describe_command(const Outline& command, const std::string& path, std::string& synopsis,
                      std::string& description) {
  if (command.commands.empty() || !command.parameters.empty()) {
    synopsis += fmt::format("\\fB{}\\fR [\\fIOPTIONS\\fR]", roff(path));
    for (const Parameter& parameter : command.parameters) {
      if (parameter.is_required) {
        synopsis += " " + form_of(parameter);
      } else if (parameter.is_argument()) {
        synopsis += " [" + form_of(parameter) + "]";
      }
    }
    synopsis += "\n.br\n";
  }
  description += roff(command.summary) + ".\n";
  for (const Parameter& parameter : command.parameters)
    description += fmt::format(".TP\n{}\n{}\n", form_of(parameter), roff(parameter.help));
  for (const Outline& inner : command.commands) {
    description += fmt::format(".SS {} {}\n", roff(path), roff(inner.name));
    describe_command(inner, path + " " + inner.name, synopsis, description);
  }
}

std::string heading(const std::string& name, std::string_view summary) {
  return fmt::format(".TH {0} 1 \"\" Isobar \"Isobar manual\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {1}\n",
                     roff(name), roff(summary));
}

std::vector<std::string> values_for(const Parameter& parameter) {
  constexpr std::string_view takers_of_hosts = "host hosts from to -w --hosts --from --on";
  const std::string_view value = parameter.value;
  if (value.starts_with('{')) {
    const auto choices = split(value.substr(1, value.size() - 2), ',');
    return {choices.begin(), choices.end()};
  }
  if (value == "TEXT" && std::ranges::count(words(takers_of_hosts), parameter.names.front()) > 0)
    return {":hosts"};
  return {};
}

std::vector<std::string> candidates(const Outline& program, std::span<const std::string> before,
                                    bool wants_option) {
  const Outline* command = &program;
  const Parameter* waiting = nullptr;
  std::size_t arguments = 0;
  for (const std::string& word : before) {
    if (std::exchange(waiting, nullptr) != nullptr) continue;
    for (const Parameter& parameter : command->parameters) {
      if (!parameter.is_argument() && !parameter.value.empty() &&
          std::ranges::count(parameter.names, word) > 0)
        waiting = &parameter;
    }
    if (const Outline* inner = command->find(word)) {
      command = inner;
    } else if (!word.starts_with('-')) {
      ++arguments;
    }
  }
  if (waiting != nullptr) return values_for(*waiting);
  std::vector<std::string> found;
  if (wants_option) found = {"--help"};
  if (wants_option && command != &program) found.emplace_back("--json");
  for (const Parameter& parameter : command->parameters) {
    if (wants_option == parameter.is_argument()) continue;
    if (wants_option) {
      found.insert(found.end(), parameter.names.begin(), parameter.names.end());
    } else if (parameter.is_list || arguments-- == 0) {
      found = values_for(parameter);
      break;
    }
  }
  for (const Outline& inner : command->commands) found.push_back(inner.name);
  return found;
}

}  // namespace

const Outline* Outline::find(std::string_view command) const {
  const auto found = std::ranges::find(commands, command, &Outline::name);
  return found == commands.end() ? nullptr : &*found;
}

std::string manual_page(const Outline& program, std::span<const std::string> words) {
  std::string synopsis;
  std::string description;
  if (words.empty()) {
    for (const Parameter& parameter : program.parameters)
      description += fmt::format(".TP\n{}\n{}\n", form_of(parameter), roff(parameter.help));
    description += ".SH COMMANDS\n";
    for (const Outline& command : program.commands)
      description +=
          fmt::format(".TP\n.BR isobar\\-{} (1)\n{}\n", roff(command.name), roff(command.summary));
    return fmt::format("{}.SH SYNOPSIS\n\\fBisobar\\fR \\fICOMMAND\\fR ...\n.SH OPTIONS\n{}{}",
                       heading("isobar", program.summary), description, program_sections);
  }
  const Outline* command = program.find(words.front());
  if (command == nullptr)
    throw Error{ErrorCode::bad_input, "there is no command " + quoted(words.front()),
                "see `isobar --help`"};
  describe_command(*command, "isobar " + command->name, synopsis, description);
  return fmt::format("{}.SH SYNOPSIS\n{}.SH DESCRIPTION\n{}.SH SEE ALSO\n.BR isobar (1)\n",
                     heading("isobar-" + command->name, command->summary), synopsis, description);
}

std::string completions(const Outline& program, std::span<const std::string> words) {
  const std::string typed = words.empty() ? "" : words.back();
  std::string lines;
  for (const std::string& candidate : candidates(
           program, words.first(words.size() - (words.empty() ? 0 : 1)), typed.starts_with('-'))) {
    if (candidate.starts_with(typed) || candidate == ":hosts") lines += candidate + "\n";
  }
  return lines;
}

}  // namespace isobar::cli

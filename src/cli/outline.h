#pragma once

#include <span>
#include <string>
#include <vector>

namespace isobar::cli {

/// A command as it was declared, from which its manual page and its completion are made.
struct Outline {
  struct Parameter {
    std::vector<std::string> names;  ///< With no dashes for an argument.
    std::string help;
    std::string value;  ///< Its kind, or `{a,b}` for a choice. Empty for a flag.
    bool is_required = false;
    bool is_list = false;

    bool is_argument() const { return !names.front().starts_with('-'); }
  };

  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  std::vector<Outline> commands;

  const Outline* find(std::string_view command) const;
};

/// In roff: the page of the command that `words` name, or with none, that of the program.
std::string manual_page(const Outline& program, std::span<const std::string> words);

/// What may stand for the last of `words`, one on a line. `:hosts` stands for the grid's hosts, and
/// no line at all leaves it to the shell's files.
std::string completions(const Outline& program, std::span<const std::string> words);

}  // namespace isobar::cli

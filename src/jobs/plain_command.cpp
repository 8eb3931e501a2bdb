#include "jobs/plain_command.h"

#include <algorithm>
#include <array>
#include <utility>

namespace isobar::jobs {
namespace {

/// A shell's own, which some systems also have as a program that differs.
constexpr auto shell_words = std::to_array<std::string_view>(
    {"alias", "bg",     "cd",   "command", "fc",   "fg",   "getopts", "hash",  "jobs",    "kill",
     "pwd",   "printf", "read", "test",    "time", "type", "ulimit",  "umask", "unalias", "wait"});

bool is_inert(unsigned char c) {
  return std::isalnum(c) != 0 || c >= 0x80 ||
         std::string_view{"-_.+/:=@,%"}.find(static_cast<char>(c)) != std::string_view::npos;
}

bool differs_from_built_in(const std::vector<std::string>& words) {
  const std::string& name = words.front();
  if (name != "echo" && name != "true" && name != "false")
    return std::ranges::count(shell_words, name) > 0;
  return std::ranges::any_of(words, [](const std::string& word) {
    return word.starts_with('-') || word.find('\\') != std::string::npos;
  });
}

}  // namespace

std::vector<std::string> plain_words(std::string_view line) {
  std::vector<std::string> words;
  bool is_between = true;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == ' ') {
      is_between = true;
      continue;
    }
    if (std::exchange(is_between, false)) words.emplace_back();
    if (line[i] == '\'') {
      const std::size_t end = line.find('\'', i + 1);
      if (end == std::string_view::npos) return {};
      words.back() += line.substr(i + 1, end - i - 1);
      i = end;
    } else if (is_inert(line[i])) {
      words.back() += line[i];
    } else {
      return {};
    }
  }
  if (words.empty() || words.front().find_first_of("=%") != std::string::npos ||
      differs_from_built_in(words))
    return {};
  return words;
}

}  // namespace isobar::jobs

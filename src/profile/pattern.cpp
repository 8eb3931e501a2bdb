#include "profile/pattern.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/host_list.h"

namespace isobar::profile {
namespace {

/// Plain text, and the place that follows it.
struct Piece {
  std::string_view text;
  std::optional<std::size_t> place;
};

/// The last has no place.
std::vector<Piece> pieces_of(std::string_view word, const std::vector<std::string>& names) {
  std::vector<Piece> pieces;
  for (std::size_t open = word.find('{'); open != std::string_view::npos;) {
    const auto name = std::ranges::find_if(names, [&](const std::string& candidate) {
      return word.substr(open + 1).starts_with(candidate + "}");
    });
    if (name == names.end()) {
      open = word.find('{', open + 1);
      continue;
    }
    pieces.push_back({word.substr(0, open), name - names.begin()});
    word.remove_prefix(open + name->size() + 2);
    open = word.find('{');
  }
  pieces.push_back({word});
  return pieces;
}

}  // namespace

void Pattern::check() const {
  if (names.empty() || names.size() > most_parameters) {
    throw Error{ErrorCode::bad_input, fmt::format("a profile has 1 to {} sizes", most_parameters),
                "give --size for each, such as --size 100..2000"};
  }
  std::vector<bool> is_placed(names.size());
  for (const std::string& word : words) {
    const std::vector<Piece> pieces = pieces_of(word, names);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const std::optional<std::size_t> place = pieces[i].place;
      if (!place) continue;
      if (&word == words.data() || (i > 0 && pieces[i].text.empty())) {
        throw Error{ErrorCode::bad_input, "a size is in the program's name, or touches another",
                    "give each size as an argument of its own"};
      }
      is_placed[*place] = true;
    }
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    check_name(names[i], "size");
    if (!is_placed[i]) {
      throw Error{ErrorCode::bad_input,
                  fmt::format("the command has no place for the size {}", names[i]),
                  fmt::format("write {{{}}} where it goes, and give each size a name of its own",
                              names[i])};
    }
  }
}

std::vector<std::string> Pattern::fill(std::span<const std::string> values) const {
  std::vector<std::string> command;
  for (const std::string& word : words) {
    std::string& filled = command.emplace_back();
    for (const Piece& piece : pieces_of(word, names))
      filled.append(piece.text).append(piece.place ? values[*piece.place] : "");
  }
  return command;
}

std::optional<std::vector<std::string>> Pattern::match(std::span<const std::string> command) const {
  if (command.size() != words.size()) return std::nullopt;
  std::vector<std::string> values(names.size());
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string_view rest = command[i];
    const std::vector<Piece> pieces = pieces_of(words[i], names);
    for (std::size_t j = 0; j < pieces.size(); ++j) {
      const auto& [text, place] = pieces[j];
      if (!rest.starts_with(text)) return std::nullopt;
      rest.remove_prefix(text.size());
      if (!place) continue;
      const std::string_view next = pieces[j + 1].text;
      std::string& value = values[*place];
      if (value.empty())
        value = rest.substr(0, j + 2 == pieces.size() ? rest.rfind(next) : rest.find(next, 1));
      rest.remove_prefix(std::min(value.size(), rest.size()));
    }
  }
  if (!std::ranges::equal(fill(values), command)) return std::nullopt;
  return values;
}

}  // namespace isobar::profile

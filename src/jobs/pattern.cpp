#include "jobs/pattern.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace isobar::jobs {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view without_extension(std::string_view path) {
  const std::size_t last = path.find_last_of("./");
  return last != npos && path[last] == '.' ? path.substr(0, last) : path;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view folder_of(std::string_view path) {
  const std::size_t name_end = path.find_last_not_of('/');
  if (name_end == npos) return path.empty() ? "." : "/";
  const std::size_t slash = path.rfind('/', name_end);
  if (slash == npos) return ".";
  const std::size_t end = path.find_last_not_of('/', slash);
  return end == npos ? "/" : path.substr(0, end + 1);
}

/// Follows a shell through `text`. `open` holds the quotes and brackets that are not yet closed.
void follow_quotes(std::string_view text, std::string& open) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char inner = open.empty() ? '(' : open.back();
    const char c = text[i];
    if (inner == '\'') {
      if (c == '\'') open.pop_back();
    } else if (c == '\\') {
      ++i;
    } else if (!open.empty() && c == (inner == '(' ? ')' : inner)) {
      open.pop_back();
    } else if (inner == '"' ? c == '`' || (c == '(' && i > 0 && text[i - 1] == '$')
                            : std::string_view{"\"'`("}.find(c) != npos) {
      open += c;
    }
  }
}

}  // namespace

std::string parallel_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view{"-_.+/"}.find(static_cast<char>(c)) != npos;
  };
  if (text.empty()) return "''";
  if (std::ranges::all_of(text, is_plain)) return std::string{text};
  const std::string word = fmt::format("'{}'", fmt::join(split(text, '\''), R"('"'"')"));
  const std::size_t start = text.starts_with('\'') ? 2 : 0;
  return word.substr(start, word.size() - start - (text.ends_with('\'') ? 2 : 0));
}

bool Pattern::read_replacement(std::string_view& text, Part& part) {
  constexpr auto forms = std::to_array<std::pair<std::string_view, Form>>({{"}", Form::whole},
                                                                           {".}", Form::stem},
                                                                           {"/}", Form::name},
                                                                           {"//}", Form::folder},
                                                                           {"/.}", Form::name_stem},
                                                                           {"#}", Form::sequence},
                                                                           {"%}", Form::slot}});
  if (!text.starts_with('{')) return false;
  const std::string_view digits = text.substr(1, text.find_first_not_of("-0123456789", 1) - 1);
  const std::optional<int> position = digits.empty() ? 0 : parse_number<int>(digits);
  const std::string_view rest = text.substr(1 + digits.size());
  if (rest.starts_with('=') && rest.find("=}", 1) != npos) {
    throw Error{ErrorCode::bad_input, "{= =} needs Perl, which a farm does not have",
                "do it in the command, or make it a column for --colsep"};
  }
  for (const auto& [ending, form] : forms) {
    if (!position || !rest.starts_with(ending)) continue;
    std::tie(part.form, part.position) = std::pair{form, *position};
    text = rest.substr(ending.size());
    return true;
  }
  return false;
}

Pattern::Pattern(std::string_view text, std::string_view whole) : parts_(1) {
  while (!text.empty()) {
    if (text.starts_with(whole)) {
      parts_.back().form = Form::whole;
      text.remove_prefix(whole.size());
    } else if (text.starts_with("{}") || !read_replacement(text, parts_.back())) {
      parts_.back().before += text.front();
      text.remove_prefix(1);
      continue;
    }
    parts_.emplace_back();
  }
}

Pattern Pattern::command(const std::string& text, std::string_view whole) {
  Pattern pattern{text, whole};
  if (!pattern.has_replacements())
    pattern = Pattern{fmt::format("{}{}{}", text, text.empty() ? "" : " ", whole), whole};
  if (pattern.parts_.front().before.find_first_of(" \t\n=") == npos) return pattern;
  std::string open;
  for (Part& part : pattern.parts_) {
    follow_quotes(part.before, open);
    part.quoting = open.ends_with('"')    ? Quoting::in_double_quotes
                   : open.ends_with('\'') ? Quoting::in_single_quotes
                                          : Quoting::word;
  }
  return pattern;
}

bool Pattern::needs_slot() const { return std::ranges::count(parts_, Form::slot, &Part::form) > 0; }

std::string Pattern::value_of(const Part& part, std::string_view argument) {
  if (part.form == Form::folder) argument = folder_of(argument);
  if (part.form == Form::name || part.form == Form::name_stem) argument = base_name(argument);
  if (part.form == Form::stem || part.form == Form::name_stem)
    argument = without_extension(argument);
  switch (part.quoting) {
    case Quoting::none: return std::string{argument};
    case Quoting::word: return parallel_word(argument);
    case Quoting::in_single_quotes:
      return fmt::format("{}", fmt::join(split(argument, '\''), R"('\'')"));
    case Quoting::in_double_quotes: break;
  }
  // It stays a quoted word, for the shell in `sh -c "... {}"`.
  std::string escaped;
  for (const char c : parallel_word(argument)) {
    if (std::string_view{"\"$`\\"}.find(c) != npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::vector<std::string> Pattern::expand(const Arguments& arguments, std::uint64_t sequence) const {
  std::vector<std::string> texts(1);
  for (const Part& part : parts_) {
    std::string& text = texts.back();
    text += part.before;
    if (part.form == Form::slot) {
      texts.emplace_back();
    } else if (part.form == Form::sequence) {
      text += std::to_string(sequence);
    } else if (part.position != 0) {
      const std::size_t place =
          part.position > 0 ? part.position - 1 : arguments.size() + part.position;
      if (place < arguments.size()) text += value_of(part, arguments[place]);
    } else if (part.form != Form::none) {
      for (const std::string& argument : arguments)
        text.append(&argument == arguments.data() ? "" : " ").append(value_of(part, argument));
    }
  }
  return texts;
}

}  // namespace isobar::jobs

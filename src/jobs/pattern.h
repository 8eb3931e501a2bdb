#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/arguments.h"

namespace isobar::jobs {

/// One word for a shell, spelled as GNU parallel spells it, so that job logs agree.
std::string parallel_word(std::string_view text);

/// Text with GNU parallel's replacement strings, such as `{}`, `{2/.}` and `{#}`.
class Pattern {
 public:
  /// `whole` is what stands for `{}`. Throws Error on an expression in Perl.
  explicit Pattern(std::string_view text, std::string_view whole = "{}");
  /// A shell command: values stay text wherever they stand, unless they make its first word.
  /// With no replacement string in it, the arguments follow it.
  static Pattern command(const std::string& text, std::string_view whole = "{}");

  bool has_replacements() const { return parts_.size() > 1; }
  bool needs_slot() const;
  /// The text between the places for the slot's number, which only the host knows.
  std::vector<std::string> expand(const Arguments& arguments, std::uint64_t sequence) const;

 private:
  enum class Form : std::uint8_t { none, whole, stem, name, folder, name_stem, sequence, slot };
  enum class Quoting : std::uint8_t { none, word, in_double_quotes, in_single_quotes };
  struct Part {
    std::string before;
    Form form = Form::none;
    int position = 0;  ///< From one, or back from minus one. Zero for all.
    Quoting quoting = Quoting::none;
  };
  static bool read_replacement(std::string_view& text, Part& part);
  static std::string value_of(const Part& part, std::string_view argument);

  std::vector<Part> parts_;
};

}  // namespace isobar::jobs

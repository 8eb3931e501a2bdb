#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace isobar::profile {

inline constexpr std::size_t most_parameters = 3;

/// A command whose words hold `{NAME}` wherever a size goes.
struct Pattern {
  std::vector<std::string> words;
  std::vector<std::string> names;

  /// Throws Error unless each name has a place, and match() can tell the places apart.
  void check() const;
  /// `values` follows `names`.
  std::vector<std::string> fill(std::span<const std::string> values) const;
  /// The values that fill() would turn into that command, if there are any.
  std::optional<std::vector<std::string>> match(std::span<const std::string> command) const;

  bool operator==(const Pattern&) const = default;
};

}  // namespace isobar::profile

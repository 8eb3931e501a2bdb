#pragma once

#include <string>
#include <vector>

// The sizes at which a command is profiled.
namespace isobar::profile {

struct Range {
  std::string name = "n";
  std::vector<std::string> values;
};

/// Reads `[NAME=]A,B,C`, in which `A..B` stands for `steps` whole numbers in equal ratios.
/// Throws Error on anything else.
Range parse_range(std::string_view text, std::size_t steps);

/// One value of each range, in every way; or if those are over `most`, an even spread of them.
std::vector<std::vector<std::string>> combinations_of(const std::vector<Range>& ranges,
                                                      std::size_t most);

}  // namespace isobar::profile

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isobar::jobs {

/// The words of a command line that means the same without a shell. Empty for any other.
std::vector<std::string> plain_words(std::string_view line);

}  // namespace isobar::jobs

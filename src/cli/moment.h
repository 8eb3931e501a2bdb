#pragma once

#include <optional>
#include <string>

#include "base/units.h"

namespace isobar::cli {

/// Reads `now`, `90m` from now, the next `22:00`, or `2031-05-04 22:00`, in local time unless a
/// zone follows. None if the text is empty. Throws Error on anything else, and on the past.
std::optional<WallTime> moment_of(const std::string& text);

}  // namespace isobar::cli

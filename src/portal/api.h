#pragma once

#include <string_view>

#include "portal/runner.h"

namespace isobar::portal {

/// Turns a request for `/api/PATH` into a command, and runs it. Parameters come from the query and
/// from a JSON object in the body: `arg` for each argument, and an option's name for its value.
Answer call_api(std::string_view method, std::string_view path, std::string_view query,
                std::string_view body);

}  // namespace isobar::portal

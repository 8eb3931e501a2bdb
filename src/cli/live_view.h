#pragma once

#include "cli/grammar.h"

namespace isobar::cli {

/// Shows the text anew each second until interrupted: in place on a terminal, and otherwise one
/// after the other. Only a failure at the start is thrown; later ones are shown.
void show_live(const std::function<std::string()>& text, Output output);

}  // namespace isobar::cli

#pragma once

#include "cli/grammar.h"

// `isobar NAME` may be a program of its own, `isobar-NAME`, so that the agent need not carry its
// libraries. It lies beside `isobar`, and gets the same arguments.
namespace isobar::cli {

/// Becomes the sibling that the arguments name, if they name one. Throws Error if it is missing.
void hand_over_to_sibling(std::vector<std::string> arguments);

/// Only for the help.
void list_siblings(Command program);

}  // namespace isobar::cli

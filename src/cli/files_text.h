#pragma once

#include "cli/grammar.h"
#include "client/names.h"
#include "client/reserving.h"

// What `cp` shares with `ls`, `rm` and `reserve`.
namespace isobar::cli {

/// Prints a line for each that starts with `verb`, unless that is empty. Returns the exit status.
int tell_names(const client::Gathered<client::NamedFile>& files, std::string_view verb,
               Output output);
std::string reservation_summary(const client::Pieces& pieces);

}  // namespace isobar::cli

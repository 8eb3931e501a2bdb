#pragma once

#include "cli/grammar.h"

namespace isobar::cli {

/// What `run` returns when the failure is Isobar's own, as ssh does.
inline constexpr int run_failed = 255;

/// All of a program's main(): parses by the commands that `declare` adds, runs the one that was
/// asked for, and reports its fault.
int run_program(const std::function<void(Command)>& declare, int argc, char** argv);

}  // namespace isobar::cli

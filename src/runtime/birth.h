#pragma once

#include "isobar/context.h"

// How an operon learns who it is. Its starter sets a variable and writes one line to its input,
// which no other process sees. The operon answers on its standard error once it can be dialled.
namespace isobar::runtime {

inline constexpr const char* birth_variable = "ISOBAR_OPERON";
inline constexpr std::string_view birth_cry = "\1isobar operon is ready\1";

struct Birth {
  std::string token;
  Context::Family family;
};

std::string to_line(const Birth& birth);
/// None unless this process was started as an operon, and has not asked before.
std::optional<Birth> read_birth();

}  // namespace isobar::runtime

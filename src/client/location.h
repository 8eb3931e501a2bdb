#pragma once

#include <string>

namespace isobar::client {

inline constexpr std::string_view grid_prefix = "grid";

/// A path as users write it: `PATH`, `HOSTS:PATH` or `grid:/PATH`.
struct Location {
  std::string hosts;
  std::string path;

  bool is_named() const { return hosts == grid_prefix; }
};

/// As scp has it, a colon after a slash is part of a name on this machine. Throws Error on an empty
/// text.
Location location_of(const std::string& text);

}  // namespace isobar::client

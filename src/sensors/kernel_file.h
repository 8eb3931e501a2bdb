#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/fd.h"
#include "os/files.h"

namespace isobar::sensors {

/// A file of /proc or /sys that stays open, since opening it costs more than reading it. Kernels
/// and containers differ in which they have, so a missing one reads as empty.
class KernelFile {
 public:
  KernelFile() = default;
  explicit KernelFile(const os::path& file);

  /// Valid until the next call.
  std::string_view read();

 private:
  os::Fd fd_;
  std::string buffer_;
};

/// The number that is the word at `index` of the first line.
std::optional<double> number_at(std::string_view text, std::size_t index = 0);

/// What follows `label` on the first line that starts with that word, blanks aside.
std::string_view after_label(std::string_view text, std::string_view label);

/// The number that follows `label`; zero if there is none.
inline double labelled(std::string_view text, std::string_view label) {
  return number_at(after_label(text, label)).value_or(0);
}

}  // namespace isobar::sensors

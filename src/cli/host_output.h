#pragma once

#include <array>
#include <string>
#include <vector>

#include "client/running.h"

namespace isobar::cli {

/// Shows what a command prints on several hosts, and how it ended on each.
class HostOutput {
 public:
  enum class Style : std::uint8_t {
    raw,       ///< Bytes as they come, for one host.
    lines,     ///< Whole lines.
    prefixed,  ///< Each line behind its host's name.
    merged,    ///< At the end, once for all the hosts that printed the same.
    json,
  };

  HostOutput(Style style, std::vector<std::string> hosts);

  /// From any thread, but for each host in order.
  void take(std::size_t host, bool is_error, std::string_view bytes);
  /// Returns the largest exit status.
  int finish(const std::vector<client::CommandResult>& results);

 private:
  void emit_lines(std::size_t host, bool is_error, bool is_last);
  void emit_merged(bool is_error) const;

  Style style_;
  std::vector<std::string> hosts_;
  std::vector<std::array<std::string, 2>> pending_;  // Output, and errors.
};

}  // namespace isobar::cli

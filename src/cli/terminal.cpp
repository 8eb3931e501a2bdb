#include "cli/terminal.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include <fmt/format.h>
#include <unistd.h>

#include "os/fd.h"

namespace isobar::cli {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";

bool is_capable_terminal(int fd) { return ::isatty(fd) == 1 && os::environment("TERM") != "dumb"; }

std::size_t visible_width(std::string_view text) {
  std::size_t width = 0;
  bool in_style = false;
  for (const char c : text) {
    in_style = in_style || c == '\x1b';
    if (!in_style) ++width;
    in_style = in_style && c != 'm';
  }
  return width;
}

}  // namespace

void print(std::string_view text) {
  if (os::write_all(STDOUT_FILENO, text)) return;
  if (errno == EPIPE) {
    std::signal(SIGPIPE, SIG_DFL);
    std::raise(SIGPIPE);
  }
  throw os::last_error("write the output");
}

void tell(std::string_view line) { os::write_all(STDERR_FILENO, fmt::format("{}\n", line)); }

std::string styled(std::string_view text, std::string_view style) {
  static const bool wanted = is_capable_terminal(STDOUT_FILENO) && !os::environment("NO_COLOR");
  return wanted ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string{text};
}

Table::Table(std::string alignment, std::vector<std::string> headings)
    : alignment_{std::move(alignment)} {
  for (std::string& heading : headings) heading = styled(heading, "1");
  rows_.push_back(std::move(headings));
}

std::string Table::text() const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], visible_width(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - visible_width(row[i]), ' ');
      text += (alignment_[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

Progress::~Progress() {
  if (is_showing_) os::write_all(STDERR_FILENO, clear_line);
}

void Progress::show(std::string_view line) {
  if (is_capable_terminal(STDERR_FILENO)) {
    is_showing_ = os::write_all(STDERR_FILENO, fmt::format("{}{}", clear_line, line));
  } else if (os::now() - logged_at_ > 5s) {
    logged_at_ = os::now();
    tell(line);
  }
}

}  // namespace isobar::cli

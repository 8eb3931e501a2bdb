#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "os/machine.h"

namespace isobar::cli {

/// Results go to standard output. If its reader has gone, the program ends as others do.
void print(std::string_view text);
/// A line for people, on standard error.
void tell(std::string_view line);

/// Wraps text in an ANSI style such as "1" or "31", on a terminal and unless NO_COLOR is set.
std::string styled(std::string_view text, std::string_view style);

/// Columns, each as wide as its widest cell. `alignment` has an `l` or an `r` for each.
class Table {
 public:
  Table(std::string alignment, std::vector<std::string> headings);
  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  std::string text() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

/// A line on standard error that overwrites itself on a terminal. In a log it appears now and then.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  ~Progress();
  void show(std::string_view line);

 private:
  bool is_showing_ = false;
  Instant logged_at_ = os::now();
};

}  // namespace isobar::cli

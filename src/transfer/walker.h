#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <dirent.h>

#include "transfer/folders.h"

namespace isobar::transfer {

/// Lists the sources of a copy, depth first, in memory that does not grow with their number.
class Walker {
 public:
  struct Found {
    wire::Entry entry;
    int source = 0;  ///< Its place among the order's paths.
  };
  using OnFault = std::function<void(const Error&)>;

  /// Throws Error if a source is missing, or is a folder that was not asked for with -r.
  Walker(const wire::Copy::Sending& order, bool is_guest, OnFault on_fault);

  std::optional<Found> next();
  /// Opens a file that was found. Throws Error if it cannot.
  os::Fd open(int source, const wire::Entry& entry);
  /// As the user would write it.
  std::string shown(int source, std::string_view path) const;

 private:
  struct Level {
    std::shared_ptr<DIR> listing;
    std::string path;
  };

  os::Fd open_source(int source, int flags) const;
  std::optional<Found> visit_source();
  /// With an empty name, `folder` is the thing itself.
  std::optional<Found> visit(int folder, const char* name, std::string path);
  void enter(int folder, const char* name, const std::string& path);

  const wire::Copy::Sending& order_;
  bool is_guest_;
  OnFault on_fault_;
  int source_ = -1;
  std::vector<Level> levels_;
  int opened_source_ = -1;
  Folders opened_;
};

}  // namespace isobar::transfer

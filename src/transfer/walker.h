#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <dirent.h>

#include "transfer/source.h"

namespace isobar::transfer {

/// Lists the sources of a copy, depth first, in memory that does not grow with their number.
class Walker final : public Source {
 public:
  using OnFault = std::function<void(const Error&)>;

  /// Throws Error if a source is missing, or is a folder that was not asked for with -r.
  Walker(const wire::Copy::Sending& order, bool is_guest, OnFault on_fault);

  std::optional<Found> next() override;
  os::Fd open(int source, const wire::Entry& entry) override;
  void check_unchanged(int source, const wire::Entry& entry, int file) const override;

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

  bool is_guest_;
  OnFault on_fault_;
  int source_ = -1;
  std::vector<Level> levels_;
  int opened_source_ = -1;
  Folders opened_;
};

}  // namespace isobar::transfer

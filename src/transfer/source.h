#pragma once

#include <optional>

#include "transfer/folders.h"

namespace isobar::transfer {

/// What a sender offers and reads.
class Source {
 public:
  struct Found {
    wire::Entry entry;
    int source = 0;  ///< Its place among the order's paths.
  };

  explicit Source(const wire::Copy::Sending& order) : order_{order} {}
  virtual ~Source() = default;

  /// Each folder comes before what it holds.
  virtual std::optional<Found> next() = 0;
  /// Opens a file that was found. Throws Error if it cannot.
  virtual os::Fd open(int source, const wire::Entry& entry) = 0;
  /// Throws Error unless the open file is still as it was found.
  virtual void check_unchanged(int source, const wire::Entry& entry, int file) const = 0;

  /// As the user would write it.
  std::string shown(int source, std::string_view path) const;
  Error changed(int source, const wire::Entry& entry) const;

 protected:
  /// Throws Error if folders were not asked for with -r.
  void check_may_be_folder(int source) const;
  bool excludes(std::string_view path, bool is_folder) const;

  const wire::Copy::Sending& order_;
};

}  // namespace isobar::transfer

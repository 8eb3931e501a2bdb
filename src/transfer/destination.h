#pragma once

#include "transfer/folders.h"
#include "transfer/lock.h"
#include "transfer/station.h"

namespace isobar::transfer {

/// Where a copy lands: it applies the path rules, holds the lock, and makes folders and links.
class Destination {
 public:
  /// A name in an open folder. Valid until the next call.
  struct Place {
    int folder = -1;
    std::string name;
  };

  /// Throws Error if nothing can be written there.
  Destination(Station& station, const wire::Offer& first);

  /// Another host writes this very folder, so there is nothing to do here.
  bool is_shared() const { return lock_ && !lock_->twin().empty(); }
  /// Throws Error if the order does not allow a peer to send that.
  void check_allowed(const wire::Entry& entry) const;
  /// Whether its folder is known to have been missing, or could not be made.
  bool is_in_new_folder(const wire::Entry& entry) const;
  bool is_in_failed_folder(const wire::Entry& entry) const;

  /// These throw Error.
  Place place_of(const wire::Entry& entry);
  /// What has the entry's name now. Throws Error if the entry may not replace it.
  std::optional<Stat> status_of(const wire::Entry& entry);
  void make_folder(const wire::Entry& entry);
  /// False if it was there already.
  bool make_link(const wire::Entry& entry);
  /// Gives their modes and times to the folders that are complete once that entry is.
  void close_folders(const wire::Entry& latest);
  /// Unlocks, closes every folder, and makes all names durable.
  void finish();

  std::string shown(const wire::Entry& entry) const;

 private:
  os::Fd open_root(const wire::Offer& first);
  os::Fd make_root(const std::string& path, std::uint32_t mode);
  void take_lock(const wire::Offer& first);
  void close_folder(const wire::Entry& entry);
  void note_change(const wire::Entry& entry);

  Station& station_;
  const wire::Copy::Receiving& order_ = station_.order.receiving();
  std::string root_path_;
  std::string new_name_;  // Of the only file, if the destination names it.
  bool is_root_new_ = false;
  Folders folders_;
  std::optional<Lock> lock_;
  std::optional<std::string> new_folder_;
  std::optional<std::string> failed_folder_;
  std::optional<std::string> locked_folder_;  // If it was made to hold the lock.
  std::vector<wire::Entry> open_folders_;
  bool has_tree_ = false;
};

/// For utimensat(): the entry's time of change, and the time of access as it is.
std::array<timespec, 2> times_of(const wire::Entry& entry);

}  // namespace isobar::transfer

#pragma once

#include <map>

#include "transfer/destination.h"

namespace isobar::transfer {

/// Writes files under hidden names beside their own, and renames them once they are sealed and on
/// disk. A large file that is cut short stays, for the next copy to take up. Failures throw Error.
class Staging {
 public:
  Staging(Station& station, Destination& destination)
      : station_{station}, destination_{destination} {}
  Staging(const Staging&) = delete;
  ~Staging();

  /// The digests of what an earlier copy left of the file. Throws Error if the rest cannot fit.
  std::string take_stock(const wire::Entry& entry);

  /// One file at a time. The entry has to last until commit().
  void begin(const wire::Entry& entry, std::uint64_t offset);
  void write(std::uint64_t offset, std::string_view bytes);
  void end();
  /// Removes the file that was begun, if there is one.
  void abandon();
  bool is_writing() const { return writing_.entry != nullptr; }

  /// Gives their names to the files that have ended.
  void commit();

 private:
  struct Part {
    const wire::Entry* entry = nullptr;
    os::Fd file;  // Only a large one stays open, which keeps it locked.
    std::uint64_t length = 0;
    std::uint64_t flushed = 0;
  };

  os::Fd open_part(const wire::Entry& entry);
  void make_durable();
  void remove(const wire::Entry& entry);
  Error failure_on(const wire::Entry& entry, std::string_view verb = "write to") const;

  Station& station_;
  Destination& destination_;
  Part writing_;
  std::vector<Part> ended_;
};

/// Whether the error is of a disk that is full, after which no other file will fare better.
bool is_disk_full(const Error& error);

}  // namespace isobar::transfer

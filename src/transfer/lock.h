#pragma once

#include <string>

#include "os/fd.h"
#include "wire/transfer.pb.h"

namespace isobar::transfer {

/// Keeps other copies from one destination, until it ends or its process does.
class Lock {
 public:
  /// Locks `subject` in `folder`. Throws Error, which names `shown`, if another copy has it.
  Lock(int folder, std::string_view subject, const wire::Copy& order, const std::string& shown);
  Lock(const Lock&) = delete;
  ~Lock();

  /// If not empty, the host that has it for the same broadcast: the two share the folder.
  const std::string& twin() const { return twin_; }

 private:
  bool try_to_take(const wire::Copy& order, const std::string& shown);

  os::Fd folder_;
  std::string name_;
  os::Fd file_;
  std::string twin_;
};

Error destination_in_use(std::string_view shown);

}  // namespace isobar::transfer

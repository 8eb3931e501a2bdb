#pragma once

#include <string>
#include <thread>

#include "os/address.h"

namespace isobar::deploy {

/// While it lives, it sends `bytes` to each TCP caller whose first line is `secret`.
class Offer {
 public:
  /// It listens at `address`, on any port. Throws Error if it cannot.
  Offer(const os::Address& address, std::string secret, std::string bytes);

  os::Address address() const { return os::Address::of_socket(listener_.get()); }

 private:
  os::Fd listener_;
  std::jthread server_;
};

}  // namespace isobar::deploy

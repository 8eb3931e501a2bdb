#pragma once

#include "runtime/core.h"

namespace isobar::runtime {

/// One of a team, as it asks its domain for a place and as the domain lists it.
struct Enrolment {
  Address mailbox;
  std::uint64_t size = 0;
  std::uint64_t order = 0;
  KeyId site;  ///< A digest of its name.
};

/// Takes the lock.
std::vector<Address> descendants(Core& core, const Address& domain);

}  // namespace isobar::runtime

#pragma once

#include "runtime/core.h"

// Resources in the grid's directory. These calls block, and need no lock.
namespace isobar::runtime {

/// Throws Error on a faulty listing, before anything is made.
void check_listing(const Listing& listing);
void publish(library::Residence& residence, const Address& address, const Listing& listing);

/// An answer that is younger than `oldest` will do.
std::vector<Found> look_up(library::Residence& residence, const Query& query, Seconds oldest);

Error nothing_matches(const Query& query);

}  // namespace isobar::runtime

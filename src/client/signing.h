#pragma once

#include "access/charter.h"
#include "transport/certificates.h"
#include "wire/control.pb.h"

// What an admin's own machine signs.
namespace isobar::client {

class Link;

/// Dates the decree so that it replaces what `charter` has on the matter.
wire::Warrant sign_decree(access::Decree decree, const access::Charter& charter,
                          const transport::Credentials& admin);

/// The grid's root key if the home has it, so that what it signs outlasts any one admin.
transport::Credentials certifier_of(Link& link);

}  // namespace isobar::client

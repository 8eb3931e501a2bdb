#pragma once

#include "wire/messages.h"

namespace isobar::client {

/// Presents a token to its issuer, as a stranger, and returns the replies: the directory and, for
/// a user, the grant.
std::vector<wire::Reply> redeem(const wire::Token& token, wire::Redeem request);

}  // namespace isobar::client

#pragma once

#include "wire/control.pb.h"

namespace isobar::client {

/// Presents a token to its issuer, as a stranger, for the host with that name and key.
wire::Welcome redeem_for_host(const wire::Token& token, const std::string& name,
                              const std::string& public_key);

}  // namespace isobar::client

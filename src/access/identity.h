#pragma once

#include <cstdint>
#include <string>

#include "access/rights.h"
#include "base/key_id.h"

namespace isobar::access {

enum class Role : std::uint8_t {
  stranger,   ///< Showed no certificate; may only redeem a token.
  authority,  ///< The grid's root; signs issuers and users.
  issuer,     ///< Signs hosts only.
  host,
  user,
};

/// What a verified certificate says of its holder.
struct Identity {
  Role role = Role::stranger;
  KeyId key;
  std::string name;
  Rights rights;      ///< Of a user.
  std::string owner;  ///< Of a host: the user who invited it.
};

/// Whether `signer` may vouch for `subject`.
inline bool may_certify(Role signer, Role subject) {
  if (signer == Role::issuer) return subject == Role::host;
  return signer == Role::authority && (subject == Role::issuer || subject == Role::user);
}

}  // namespace isobar::access

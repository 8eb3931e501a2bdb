#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "access/rights.h"
#include "base/key_id.h"
#include "base/units.h"

namespace isobar::access {

enum class Role : std::uint8_t {
  stranger,   ///< Showed no certificate; may only enrol.
  authority,  ///< The grid's root.
  issuer,     ///< Signs hosts only.
  host,
  user,
  delegate,  ///< Only in a certificate. Its holder is a user with a Delegation.
};

/// What is left of a user's rights to the holder of a key that they lent them to.
struct Delegation {
  Rights ceiling;
  std::vector<std::string> hosts;  ///< Sorted. Empty for any.
};

/// What a certificate, or a whole verified chain, says of its holder.
struct Identity {
  Role role = Role::stranger;
  KeyId key;
  std::string name;
  Rights rights;                   ///< Of a user, wherever no domain's list says otherwise.
  std::string owner;               ///< Of a host: the user who invited it.
  std::vector<std::string> hosts;  ///< Of a delegate's certificate.
  bool is_founder = false;         ///< The first admin, who cannot be revoked.
  bool is_named_by_root = false;   ///< Any admin can give out any name, but not with this.
  WallTime expires = WallTime::max();
  std::optional<Delegation> delegation;
  std::vector<KeyId> signers;    ///< The keys between this one and the root, nearest first.
  std::vector<KeyId> namesakes;  ///< The keys that passed its name on to it, with no other between.

  /// Its own key, and then `signers`.
  std::vector<KeyId> keys() const;
  bool is_admin() const { return role == Role::user && !delegation && rights.holds(Right::admin); }
};

/// The holder of a certificate for `subject` that `signer` signed. Throws Error if the signer may
/// not vouch for that, or if a delegation would widen the one that it comes from.
Identity vouch(const Identity& signer, Identity subject);

}  // namespace isobar::access

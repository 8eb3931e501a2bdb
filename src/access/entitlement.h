#pragma once

#include <span>
#include <string>
#include <vector>

#include "access/charter.h"
#include "access/identity.h"

// What the grid's admins let a user do. Each check throws Error with ErrorCode::refused.
namespace isobar::access {

inline const std::string everyone = "everyone";

/// The domains that a host is in, from the root down to its own name.
using Lineage = std::vector<std::string>;

Lineage lineage_of(const std::string& site, const std::string& cluster, const std::string& host);

/// Whether its own key or one that vouches for it was revoked.
bool is_revoked(const Charter& charter, const Identity& holder);
/// Refuses a holder who was revoked, and a user whose certificate has run out.
void check_standing(const Charter& charter, const Identity& holder, WallTime now);

/// How long the certificates that issuers give to hosts last.
Seconds certificate_lifetime(const Charter& charter);
/// Throws Error if hosts could not keep up with so short a one.
Decree decree_lifetime(Seconds lifetime);

/// Whether the host has been made an issuer, and still is one.
bool is_issuer(const Charter& charter, const HostId& host);

/// Whether the list names the user, a `@group` of theirs, or everyone.
bool is_among(const Charter& charter, const std::string& user, std::span<const std::string> list);

/// The virtual cluster that holds the host now, if any. Of two, the earlier made.
const Decree* reservation_of(const Charter& charter, const std::string& host, WallTime now);

/// The nearest domain whose list names the user decides, and with none their certificate does.
Rights rights_on(const Charter& charter, const Identity& user, const Lineage& host, WallTime now);
void check_right(const Charter& charter, const Identity& user, Right needed, const Lineage& host,
                 WallTime now);
void check_admin(const Identity& user);

}  // namespace isobar::access

#include "access/identity.h"

#include <algorithm>

#include "base/error.h"

namespace isobar::access {
namespace {

bool may_certify(const Identity& signer, Role subject) {
  if (subject == Role::host) return signer.role == Role::issuer;
  if (subject == Role::delegate) return signer.role == Role::user;
  return (subject == Role::issuer || subject == Role::user) &&
         (signer.role == Role::authority || signer.is_admin());
}

/// A first delegation may name rights that only a domain's list gives, since those are looked up
/// for the user at each request.
Delegation narrow(const std::optional<Delegation>& held, Delegation lent) {
  std::ranges::sort(lent.hosts);
  if (held && lent.hosts.empty()) lent.hosts = held->hosts;
  const bool widens =
      held && ((held->ceiling & lent.ceiling) != lent.ceiling ||
               (!held->hosts.empty() && !std::ranges::includes(held->hosts, lent.hosts)));
  if (!widens && !lent.ceiling.holds(Right::admin)) return lent;
  throw Error{ErrorCode::refused,
              widens ? "a delegation cannot widen the one that it comes from"
                     : "the admin right cannot be delegated",
              widens ? "lend fewer rights or hosts" : "invite a second admin instead"};
}

}  // namespace

Identity vouch(const Identity& signer, Identity subject) {
  if (!may_certify(signer, subject.role)) {
    throw Error{ErrorCode::refused, "the certificate's signer may not vouch for that role",
                "get a token from an admin"};
  }
  subject.expires = std::min(subject.expires, signer.expires);
  subject.is_founder = subject.is_founder && signer.role == Role::authority;
  if (signer.role != Role::authority) {
    subject.signers = signer.signers;
    if (!signer.is_founder) subject.signers.insert(subject.signers.begin(), signer.key);
  }
  if (subject.role == Role::delegate) {
    subject.delegation = narrow(signer.delegation, {subject.rights, std::move(subject.hosts)});
    subject.role = Role::user;
    subject.name = signer.name;
    subject.rights = signer.rights;
  }
  if (signer.role == Role::user && signer.name == subject.name) {
    subject.namesakes = signer.namesakes;
    subject.namesakes.push_back(signer.key);
  }
  subject.is_named_by_root =
      signer.role == Role::authority || (signer.is_named_by_root && signer.name == subject.name);
  return subject;
}

std::vector<KeyId> Identity::keys() const {
  std::vector<KeyId> all{key};
  all.insert(all.end(), signers.begin(), signers.end());
  return all;
}

}  // namespace isobar::access

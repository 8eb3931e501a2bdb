#include "client/signing.h"

#include "client/keyring.h"
#include "client/link.h"
#include "wire/directory.h"
#include "wire/warrant.h"

namespace isobar::client {

wire::Warrant sign_decree(access::Decree decree, const access::Charter& charter,
                          const transport::Credentials& admin) {
  decree.version = charter.next_version(decree, os::wall_now());
  decree.signers.clear();
  wire::Claim claim;
  *claim.mutable_decree() = wire::encode(decree);
  return wire::sign(claim, admin, {}, {}, os::wall_now());
}

transport::Credentials certifier_of(Link& link) {
  link.user(access::Right::admin);
  return load_credentials(link.home().authority_file())
      .value_or(link.credentials(access::Right::admin));
}

}  // namespace isobar::client

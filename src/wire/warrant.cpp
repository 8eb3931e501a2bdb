#include "wire/warrant.h"

#include "wire/fields.h"
#include "wire/messages.h"

namespace isobar::wire {
namespace {

// The same key signs TLS handshakes; this keeps either signature from passing for the other.
constexpr std::string_view context = "isobar warrant 1\n";
constexpr Seconds trust_lasts = 1min;
constexpr std::size_t most_signers = 256;

}  // namespace

Warrant sign(Claim claim, const transport::Credentials& user, const KeyId& carrier,
             std::span<const HostId> targets, WallTime now, Seconds lifetime) {
  claim.set_nonce(os::random_bytes(16));
  claim.set_expires_at_s(encode(now + lifetime));
  claim.set_carrier(carrier.bytes());
  for (const HostId& target : targets) claim.add_targets(target.bytes());
  Warrant warrant;
  warrant.set_claim(claim.SerializeAsString());
  warrant.set_signature(user.key.sign(std::string{context} + warrant.claim()));
  fill(warrant.mutable_chain(), user.chain);
  return warrant;
}

const WarrantReader::Signer& WarrantReader::signer_of(const transport::Chain& chain, WallTime now) {
  const auto known = signers_.find(chain);
  if (known != signers_.end() && now - known->second.checked_at < trust_lasts) return known->second;
  const std::vector<transport::Certificate> certificates = transport::parse_chain(chain);
  access::Identity identity = transport::verify(certificates, authority_);
  if (signers_.size() >= most_signers) signers_.clear();
  return signers_
      .insert_or_assign(chain, Signer{std::move(identity), certificates.front().key(), now})
      .first->second;
}

Verified WarrantReader::read(const Warrant& warrant, WallTime now) {
  const Signer& signer = signer_of(texts_of(warrant.chain()), now);
  if (signer.identity.role != access::Role::user ||
      !signer.key.has_signed(std::string{context} + warrant.claim(), warrant.signature())) {
    throw Error{ErrorCode::refused, "the request is not signed by a user of this grid",
                "get credentials with `isobar login TOKEN`"};
  }
  Verified verified{.user = signer.identity, .claim = parse<Claim>(warrant.claim())};
  verified.terms = {decode_time(verified.claim.expires_at_s()),
                    KeyId::from_bytes(verified.claim.carrier()), keys_of(verified.claim.targets())};
  return verified;
}

}  // namespace isobar::wire

#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "access/identity.h"
#include "transport/crypto.h"

namespace isobar::transport {

/// An X.509 certificate whose subject holds an access::Identity.
class Certificate {
 public:
  static Certificate parse(std::string_view der);
  /// Shares ownership.
  explicit Certificate(X509* certificate);

  std::string der() const;
  Key key() const;
  /// What it claims; see verify().
  access::Identity identity() const;
  X509* get() const { return certificate_.get(); }

 private:
  std::shared_ptr<X509> certificate_;
};

/// The holder's certificate first, the authority's last. Each is in DER, since parsing is slow.
using Chain = std::vector<std::string>;

struct Credentials {
  Key key;
  Chain chain;

  /// Of their holder, unchecked.
  access::Identity identity() const;
  KeyId authority() const { return Certificate::parse(chain.back()).key().id(); }
};

/// The root of a new grid.
Credentials make_authority();

/// Vouches for `subject` as the holder of `key`, until `subject.expires` or for twenty years.
Credentials certify(const Credentials& signer, const access::Identity& subject, const Key& key);

inline constexpr std::size_t longest_chain = 8;

/// Throws Error if the chain is too long, or damaged.
std::vector<Certificate> parse_chain(const Chain& chain);

enum class Dates : std::uint8_t { checked, ignored };

/// Returns the holder of a chain that ends in `authority`, and has only steps that access::vouch
/// allows. Throws Error otherwise.
access::Identity verify(std::span<const Certificate> chain, const KeyId& authority,
                        Dates dates = Dates::checked);

}  // namespace isobar::transport

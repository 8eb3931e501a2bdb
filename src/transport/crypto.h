#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openssl/types.h>

#include "base/error.h"
#include "base/key_id.h"

namespace isobar::transport {

/// An Ed25519 key pair, or only its public half.
class Key {
 public:
  static Key generate();
  static Key from_public(std::string_view bytes);
  static Key from_secret(std::string_view bytes);
  /// Takes ownership. Throws Error if there is no key, or it is of another kind.
  explicit Key(EVP_PKEY* key);

  std::string public_bytes() const;
  std::string secret_bytes() const;
  KeyId id() const;
  std::string sign(std::string_view message) const;
  bool has_signed(std::string_view message, std::string_view signature) const;
  EVP_PKEY* get() const { return key_.get(); }

  /// The secret half, encrypted under a passphrase.
  std::string sealed(const std::string& passphrase) const;
  static Key unseal(std::string_view sealed, const std::string& passphrase);

 private:
  std::shared_ptr<EVP_PKEY> key_;
};

std::string sha256(std::string_view bytes);
std::string hmac(std::string_view secret, std::string_view message);
/// Takes the same time wherever the two differ.
bool same_secret(std::string_view a, std::string_view b);

/// URL-safe, with no padding.
std::string to_base64(std::string_view bytes);
/// Empty if the text is not base64.
std::string from_base64(std::string_view text);

/// Throws Error, with OpenSSL's reason, unless `succeeded`.
void check_openssl(bool succeeded, std::string_view action);

/// A system call for each record of 16 KiB would cost as much as its encryption. After this, what
/// is written waits for BIO_flush().
void buffer_writes(SSL* tls, int socket, long size);

inline const unsigned char* octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
inline unsigned char* octets(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

template <class T, auto free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(free), free>>;

}  // namespace isobar::transport
